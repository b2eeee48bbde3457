from sightwise.cli import main

main()
