"""The `covledger` command."""


def main() -> None:
    import gc

    # Start-up makes many objects and little garbage. A command that stays turns collection on again.
    gc.disable()
    from ._cli.root import run

    try:
        run()
    finally:
        # The interpreter's last collection would walk every object, only to exit.
        gc.freeze()


if __name__ == "__main__":
    main()
