"""The `tot` process. What is set here holds for all of it, and so is kept out of `cli.main`."""

import gc
import signal
import sys


def main() -> int:
    # Before and after a command there is nothing to save, so Ctrl-C ends the process without a traceback.
    during = signal.getsignal(signal.SIGINT)
    outside = signal.SIG_DFL if during is signal.default_int_handler else during
    signal.signal(signal.SIGINT, outside)
    # Imports and searches make many objects and little garbage.
    gc.set_threshold(50_000)
    from tot_lang.cli import main as cli

    try:
        signal.signal(signal.SIGINT, during)
        try:
            return cli.main()
        finally:
            signal.signal(signal.SIGINT, outside)
            gc.freeze()  # The exit need not search them for garbage either.
    except KeyboardInterrupt:  # Another, while the first was being reported.
        return cli.INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
