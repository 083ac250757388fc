from parallel_issues.cli.main import main

main()
