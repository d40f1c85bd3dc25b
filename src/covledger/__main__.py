"""The `covledger` command."""


def main() -> None:
    import gc

    # Start-up makes many objects and little garbage. A command that stays turns collection on again.
    gc.disable()
    from ._cli.root import run

    run()


if __name__ == "__main__":
    main()
