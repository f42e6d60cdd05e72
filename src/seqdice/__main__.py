from seqdice.cli import main

raise SystemExit(main())
