from surgeye.cli import main

main()
