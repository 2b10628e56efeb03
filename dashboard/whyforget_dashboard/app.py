"""The entry script, which Streamlit runs from the top after every interaction."""

from pathlib import Path

import streamlit as st

from whyforget import InputError
from whyforget_dashboard import tour
from whyforget_dashboard.navigation import HOME, PAGES, go_to, shows_transcript, streamlit_page
from whyforget_dashboard.state import address, identity, recorded
from whyforget_dashboard.state.study import awaits_a_user, large_store, store_of, study_of
from whyforget_dashboard.state.view import TOURED, current_view, launch
from whyforget_dashboard.views import large, sign_in
from whyforget_dashboard.widgets import controls, live, mask, opening, show
from whyforget_dashboard.widgets.context_bar import context_bar
from whyforget_dashboard.widgets.next_step import next_step

HERE = Path(__file__).parent

st.set_page_config(page_title="whyforget", page_icon=(HERE / "icon.svg").read_text(), layout="wide")
st.logo((HERE / "icon.svg").read_text())
st.html(HERE / "page.css")
live.tab_script()

if identity.role() is None:
    st.session_state.pop("view", None)
    sign_in.door()
    st.stop()
if launch().team is not None:
    sign_in.account()

chosen = st.navigation(list(map(streamlit_page, PAGES)), position="top")
page = chosen.url_path or HOME
arrives = "view" not in st.session_state and not st.query_params
followed, view = address.to_follow(), current_view()
try:
    if followed is not None:
        tour.resume(view, followed)
        address.restore(view, followed)
    recorded.keep_up(view)
    tour.lift_mask(view, page)
    mask.apply(store_of(view) if view.mask else None, study_of(view).exam)
    if view.destination and view.destination != page:
        go_to(view.destination)
    view.destination = None
    if arrives and launch().transcript and page == HOME:
        go_to("compaction")
    address.mirror(view)  # now, so that the browser deals with it while the page is worked out
    if address.journey().awaited:
        opening.ask_for_the_store(view)
        st.stop()
    if view.store == TOURED:
        tour.strip(view)
    else:
        context_bar(view, page)
    controls.show_problems(view)
    recorded.show_news()
    controls.open_question(view)
    opening.say_what_is_missing()
    if shows_transcript(page, view):
        chosen.run()
    elif (too_large := large_store(view)) and awaits_a_user(view):
        large.summary(view, too_large, is_home=page == HOME)
    else:
        if too_large and page == "choose":
            large.one_user_only(view, too_large)
        next_step(view, page, arrives)
        chosen.run()
except InputError as error:
    show.error(error, masked=view.mask)
address.mirror(view)
