"""`python -m comp`"""

from comp.cli import main

main()
