from tiebreak.cli import main

raise SystemExit(main())
