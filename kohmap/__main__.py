from kohmap.cli import main

main()
