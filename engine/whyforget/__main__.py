from whyforget.cli import main

main()
