"""The trie, both caches and the scheduler, on a fake KV cache whose logits are the prefix that it saw."""

import gc
from itertools import count, islice
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tot_lang.engines.llamacpp.batch import Capacity, Interrupted
from tot_lang.engines.llamacpp.drafts import Drafts
from tot_lang.engines.llamacpp.scheduler import Scheduler, Task
from tot_lang.engines.llamacpp.snapshot_cache import SnapshotCache
from tot_lang.engines.llamacpp.tree_cache import TreeCache
from tot_lang.engines.llamacpp.trie import Trie

LONGEST = 12
ROOMY = Capacity(cells=1000, sequences=200, batch=64, outputs=64)


class FakeKV:
    """Holds llama.cpp's rules. A cell is a serial number, for the prefix that it was computed on."""

    def __init__(self, limits, rewinds):
        self.limits, self.rewinds = limits, rewinds
        self.sequences = [[] for _ in range(limits.sequences)]
        self.prefixes = []
        self.batches = []
        self.failures = []  # What the next decodes raise, half way through.
        self.broken_rules = []
        self.during_decode = lambda: None
        self.interrupted = False

    def cells(self):
        return len(set().union(*self.sequences))

    def decoded(self):
        return sum(self.batches)

    def copy(self, source, target, length):
        assert not self.sequences[target]
        assert self.rewinds or length == len(self.sequences[source])
        self.sequences[target] = self.sequences[source][:length]

    def remove(self, sequence, start):
        assert self.rewinds or start == 0
        del self.sequences[sequence][start:]

    def interrupt(self, wanted):
        self.interrupted = wanted

    def decode(self, entries):
        self.during_decode()
        failure = Interrupted() if self.interrupted else self.failures.pop() if self.failures else None
        try:
            rows = self._evaluate(entries[: len(entries) // 2 + 1] if failure else entries)
        except AssertionError as error:  # The scheduler would take it for the model's failure.
            self.broken_rules.append(error)
            raise
        if failure:
            if not self.rewinds:  # States were on the move.
                self.prefixes = [(-1,)] * len(self.prefixes)
            raise failure
        self.batches.append(len(entries))
        return rows

    def _evaluate(self, entries):
        assert 0 < len(entries) <= self.limits.batch
        before = [len(sequence) for sequence in self.sequences]
        rows = []
        for token, position, sequences, output in entries:
            history = self.sequences[sequences[0]]
            assert self.rewinds or len(sequences) == 1
            assert len({before[sequence] for sequence in sequences}) == 1
            assert len(history) == position
            assert all(self.sequences[sequence] == history for sequence in sequences[1:])
            cell = len(self.prefixes)
            self.prefixes.append((*(self.prefixes[history[-1]] if history else ()), token))
            for sequence in sequences:
                self.sequences[sequence].append(cell)
            rows += [self.prefixes[cell]] * output
        assert len(rows) <= self.limits.outputs
        assert self.cells() <= self.limits.cells
        return rows


class Bench:
    def __init__(self, limits=ROOMY, kind=TreeCache, rows_kept=0, drafting=False):
        self.kv = FakeKV(limits, rewinds=kind is TreeCache)
        self.cache = kind(self.kv, limits)
        self.trie = Trie()
        self.drafts = Drafts(self.trie) if drafting else None
        self.scheduler = Scheduler(self.kv, self.cache, rows_kept, drafts=self.drafts)
        self.asked = set()

    def add(self, prompt, tails=((),), chain=()):
        task = Task(self._routine(tuple(prompt), tails, chain), writes=bool(chain))
        self.scheduler.add(task)
        return task

    def _routine(self, prompt, tails, chain):
        """Ask for several continuations at once, like a ranking, then one at a time, like a reply."""
        start = self.trie.insert(prompt)
        pending = {self.trie.extend(start, tail): (*prompt, *tail) for tail in tails}
        self.asked.update(pending.values())
        fresh = list(pending)
        while pending:
            node, row = yield fresh
            assert row == pending.pop(node)
            fresh = []
        node = start
        for token in chain:
            node, prompt = self.trie.extend(node, [token]), (*prompt, token)
            self.asked.add(prompt)
            _, row = yield [node]
            assert row == prompt
        node.lasting |= bool(chain)
        return "finished"

    def run(self, steps=None):
        for _ in range(5000 if steps is None else steps):
            if not self.scheduler.tasks:
                break
            self.scheduler.step()
            assert not self.kv.broken_rules
            assert self.cache.cells_used == self.kv.cells()
        assert steps is not None or not self.scheduler.tasks

    def distinct(self):
        return len({asked[: end + 1] for asked in self.asked for end in range(len(asked))})


def tokens(least, most):
    return st.lists(st.integers(0, 2), min_size=least, max_size=most)


routines = st.tuples(tokens(1, LONGEST - 4), st.lists(tokens(0, 4), min_size=1, max_size=5), tokens(0, 4))
waves = st.lists(st.lists(routines, min_size=1, max_size=6), min_size=1, max_size=4)
limits = st.builds(
    Capacity, st.integers(LONGEST, 40), st.integers(1, 6), st.integers(1, 12), st.integers(1, 5)
)
caches = pytest.mark.parametrize("kind", [TreeCache, SnapshotCache])


@caches
@settings(max_examples=200)
@given(waves, limits, st.integers(0, 4), st.integers(0, 6))
def test_every_job_gets_logits_for_exactly_its_prefix_however_small_the_cache(kind, waves, limits, kept, gap):
    bench, tasks = Bench(limits, kind, kept), []
    for wave in waves:
        tasks += [bench.add(*routine) for routine in wave]
        bench.run(gap)
    bench.run()
    assert [(task.result, task.error) for task in tasks] == [("finished", None)] * len(tasks)
    assert sum(task.evaluated for task in tasks) == bench.kv.decoded()


@caches
@settings(max_examples=150)
@given(waves, limits, st.randoms(use_true_random=False))
def test_cancelled_jobs_and_failed_batches_harm_no_other_job_and_leak_nothing(kind, waves, limits, rng):
    bench, tasks = Bench(limits, kind), []
    for wave in waves:
        tasks += [bench.add(*routine) for routine in wave]
        bench.run(rng.randrange(3))
        bench.scheduler.cancel(rng.choice(tasks))
        bench.kv.failures.append(rng.choice([Interrupted(), OSError()]))
    bench.run()
    assert all(task.result or task.cancelled or isinstance(task.error, OSError) for task in tasks)
    bench.kv.failures.clear()
    whole_cache = bench.add([7] * limits.cells)
    bench.run()
    assert whole_cache.result


@given(waves)
def test_with_room_a_token_is_run_again_only_for_logits_that_were_not_kept(waves):
    bench = Bench(rows_kept=1000)
    for wave in waves:
        for routine in wave:
            bench.add(*routine)
        bench.run()
    inside_another = [one for one in bench.asked if any(two[: len(one)] == one != two for two in bench.asked)]
    assert bench.distinct() <= bench.kv.decoded() <= bench.distinct() + len(inside_another)


@caches
@given(st.lists(routines, min_size=1, max_size=8))
def test_with_room_a_wave_of_rankings_evaluates_each_distinct_token_once(kind, wave):
    bench = Bench(kind=kind)
    for prompt, tails, _ in wave:
        bench.add(prompt, tails)
    bench.run()
    assert bench.kv.decoded() == bench.distinct()


@given(st.lists(tokens(0, 6)))
def test_the_trie_holds_each_prefix_once_and_only_while_it_is_in_use(prompts):
    trie = Trie()
    nodes = [trie.insert(prompt) for prompt in prompts]
    assert [node.tokens() for node in nodes] == list(map(tuple, prompts))
    assert len(trie) == len({tuple(prompt[: end + 1]) for prompt in prompts for end in range(len(prompt))})
    nodes.clear()
    assert len(trie) == 0


def test_a_very_long_prompt_is_freed_without_recursion():
    trie = Trie()
    trie.insert(range(200_000))
    gc.collect()
    assert len(trie) == 0


@caches
def test_siblings_share_one_prefill_and_then_advance_together(kind):
    bench = Bench(kind=kind)
    for sibling in range(4):
        bench.add(range(20), chain=[sibling] * 3)
    bench.run()
    assert bench.kv.batches == [20, 4, 4, 4]


@caches
def test_more_branches_than_sequences_wait_their_turn_without_thrashing(kind):
    bench = Bench(Capacity(cells=1000, sequences=8, batch=64, outputs=64), kind, rows_kept=4)
    tasks = [bench.add(range(50), chain=[sibling] * 5) for sibling in range(64)]
    bench.run()
    assert all(task.result for task in tasks)
    assert bench.kv.decoded() == bench.distinct()


def test_a_one_off_tail_is_evicted_before_an_older_shared_prefix():
    bench = Bench(Capacity(cells=25, sequences=8, batch=64, outputs=64))
    shared, one_off, newcomer = [1] * 10, [2] * 10, [3] * 10
    for wave in ([shared, shared], [one_off], [newcomer], [[*shared, 4]]):
        for prompt in wave:
            bench.add(prompt)
        bench.run()
    assert bench.kv.batches == [10, 10, 10, 1]


def test_a_batch_that_mostly_serves_a_cancelled_job_is_abandoned():
    bench = Bench()
    small, large = bench.add([1, 2]), bench.add([3] * 50)
    bench.kv.during_decode = lambda: bench.scheduler.cancel(large)
    bench.run()
    assert small.result
    assert bench.kv.batches == [2]
    assert bench.kv.cells() == 2


def test_a_recurrent_model_finishes_a_futile_batch_so_that_its_snapshots_last():
    bench = Bench(kind=SnapshotCache)
    bench.add([1] * 20)
    bench.run()
    doomed = bench.add([3] * 20)
    bench.kv.during_decode = lambda: bench.scheduler.cancel(doomed)
    bench.run()
    bench.add([1] * 21)
    bench.run()
    assert bench.kv.batches == [20, 20, 1]


def beam_search(bench, cue, own_prefix):
    """Two problems after one opening: width 3, 4 branches, depth 3, 20-token thoughts, 3 questions each."""
    rng, fresh = Random(0), count()

    def text(size):
        return list(islice(fresh, size))

    opening, cue, prefix, line_break, asking = text(220), text(cue), text(own_prefix), text(1), text(2)
    questions = [line_break + asking + text(12) for _ in range(3)]
    for _ in range(2):
        leaves = [opening + text(47)]
        for _ in range(3):
            thoughts = [(leaf, text(20)) for leaf in leaves for _ in range(4)]
            for leaf, thought in thoughts:
                bench.add(leaf + cue, chain=thought)
            bench.run()
            lines = [leaf + thought for leaf, thought in thoughts]
            for question in questions:
                for line in lines:
                    bench.add(prefix + line + question)
            bench.run()
            leaves = [line + line_break for line in rng.sample(lines, 3)]
    return bench.kv.decoded(), len(bench.kv.batches)


@pytest.mark.parametrize(
    ("cue", "own_prefix", "by_tree", "by_snapshots"),
    [(0, 0, 3630, 3647), (5, 0, 4808, 5279), (0, 15, 5079, 5779)],
    ids=["plain", "a cue", "judges with a prefix"],
)
def test_32_snapshots_cost_a_search_at_most_a_fifth_more_tokens(cue, own_prefix, by_tree, by_snapshots):
    tokens, batches = beam_search(Bench(Capacity(8192, 128, 256, 64)), cue, own_prefix)
    slower = beam_search(Bench(Capacity(8192, 32, 256, 64), SnapshotCache), cue, own_prefix)
    assert (tokens, slower[0]) == (by_tree, by_snapshots)
    assert slower[1] <= 2 * batches
