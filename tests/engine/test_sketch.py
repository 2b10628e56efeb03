from whyforget.present.charts.sketch import Sketch, axis


def revision(heights, **y):
    sketch = Sketch()
    sketch.scatter(y=heights)
    return sketch.figure(300, axis(range=[0, 1]), axis(**y)).layout.datarevision


def test_plotly_is_told_that_two_charts_are_the_same_only_if_they_are():
    assert revision([1, 2], range=[0, 3]) == revision([1, 2], range=[0, 3])
    assert revision([1, 2], range=[0, 3]) != revision([2, 1], range=[0, 3])


def test_a_chart_that_finds_its_own_range_is_always_drawn_again():
    assert revision([1, 2]) is None
