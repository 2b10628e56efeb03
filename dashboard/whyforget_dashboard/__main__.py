from whyforget_dashboard.server import run

run()
