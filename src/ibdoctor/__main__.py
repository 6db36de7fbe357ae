from ibdoctor.cli import main

main()
