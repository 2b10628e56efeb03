from builders import FADE, policy_file
from whyforget import Policy, Study, store_from_records

OLD = [
    {"id": f"old{n}", "content": f"Old {n}", "created_at": "2026-01-01", "access_count": 20} for n in range(3)
]
NEW = {"id": "new", "content": "Refunded", "created_at": "2026-03-01"}


def study(*new, grace=0, cap=3, **rest):
    return Study.open(
        store_from_records([*OLD, *new], infer=False), cap=cap, changes={"grace_days": grace}, **rest
    )


def test_no_grace_is_absent_from_files_and_fingerprints():
    assert "grace" not in policy_file(Policy()) + Policy().model_dump_json()
    assert "grace_days = 3" in policy_file(Policy(grace_days=3))
    assert study(grace=3).ranking_key != study().ranking_key


def test_a_new_memory_goes_first_until_its_grace_ends():
    graced = study(NEW, grace=3, as_of="2026-03-03")
    assert graced.plan().counts == {"kept": 3, "evicted": 1, "faded": 0}
    assert graced.why("new").rank == 1
    assert "has grace" in graced.why("new").sentence
    assert "Grace puts 1 new memory ahead" in graced.why("old2").sentence
    assert graced.replace(as_of="2026-03-04").why("new").status == "evicted"


def test_grace_puts_off_fading():
    weak = study(NEW | {"activity": True}, grace=3, cap=9).replace(changes=FADE)
    assert (weak.why("new").status, weak.why("new").fade_sentence) == (
        "kept",
        "Fades on 4 Mar 2026 unless used.",
    )
    assert weak.replace(as_of="2026-03-04").why("new").status == "faded"
    assert weak.forecast().sentences


def test_the_cap_holds_against_grace_and_says_so():
    crowded = study(NEW, NEW | {"id": "newer"}, grace=3, cap=1)
    assert crowded.plan().counts["kept"] == 1
    assert "grace-exceeds-cap" in [notice.kind for notice in crowded.notices]


def test_grace_lets_a_new_memory_earn_a_use_in_the_backtest(tmp_path):
    (log := tmp_path / "log.csv").write_text("time,id\n2026-02-20,old0\n2026-03-03,new\n")
    served = [study(NEW, grace=days, cap=1, log=log).backtest().served for days in (0, 3)]
    assert served == [0.5, 1]


def test_health_warns_of_a_policy_that_has_stopped_learning():
    def kinds(one):
        return {finding.kind for finding in one.health().findings} & {"new-evicted", "ceiling"}

    assert kinds(study(NEW)) == {"new-evicted", "ceiling"}
    assert kinds(study(NEW, grace=7)) == set()


def test_a_use_is_never_advised():
    why = Study.open("sample:priya", cap=16).why("not eat meat")
    advice, missed = why.remedy_sentence.split(". ")
    assert "use" not in advice
    assert missed == "With 1 more use it would have stayed."
    assert "use" in [remedy.kind for remedy in why.remedies]
