import subprocess
import sys

ABANDONING = """
import sys, threading, time
from tot_lang.meaning import sentences

def texts():
    yield "one"
    begun.set()
    yield from ["and many more"] * 100_000

class SlowToEnd:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

sys.slow_to_end, begun = SlowToEnd(), threading.Event()
threading.Thread(target=lambda: sentences.vectors(texts()), daemon=True).start()
assert begun.wait(300)
time.sleep(0.2)
"""


def test_a_process_ends_cleanly_while_the_sentence_model_is_at_work():
    done = subprocess.run([sys.executable, "-c", ABANDONING], capture_output=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, b"")
