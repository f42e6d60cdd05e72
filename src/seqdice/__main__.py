from seqdice.cli import program

program()
