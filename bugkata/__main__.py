from bugkata.cli import main

main()
