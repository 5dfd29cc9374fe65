from truetaste_app.cli import main

main()
