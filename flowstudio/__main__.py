import sys

if __name__ == "__main__":
    if sys.argv[1:] == ["--run-python-block"]:  # how a frozen build starts the process of a Python block
        from flowstudio.blocks.code import child

        child.main()
    elif sys.argv[1:] == ["--guard-processes"]:
        from flowstudio.blocks.code import guard

        guard.main()
    else:
        from flowstudio.cli import main

        main(prog_name="flowstudio")
