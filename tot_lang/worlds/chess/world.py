"""Chess as a world: judging the root runs the whole analysis, and the tree then lays it out.

Each root move is a node. The rivals are pruned with their refutations, and the best goes on along its line.
"""

from dataclasses import dataclass, replace
from typing import Any

import chess

from tot_lang.user_code.world import Outcome, Verdict, World
from tot_lang.worlds.chess.analysis import analyse
from tot_lang.worlds.chess.deepening import MAX_DEPTH, MIN_DEPTH
from tot_lang.worlds.chess.fen import ending, read_fen, side_name
from tot_lang.worlds.chess.report import MAX_LINE, BestMove, Rival, best_move, evidence, in_words

MAX_SECONDS = 3600.0
_NODES_A_SECOND = 60  # A short budget gets a small tree, since each node costs calls to the worker.
_SECONDS_A_NODE = 0.003
_GLANCE_SECONDS = 0.05
_EXPLAINED_PLIES = 5


@dataclass(frozen=True)
class Request:
    """What to analyse, and how large a tree the budget can pay for."""

    fen: str
    engine: str | None
    depth: int | None
    seconds: float
    nodes: int  # Not counting the root and the answer.
    layers: int


@dataclass(frozen=True)
class Finding:
    best: BestMove
    evidence: str
    proved: bool
    root_moves: tuple[str, ...]  # Those that become nodes.
    line: tuple[str, ...]  # The part of the best line that becomes nodes.


@dataclass(frozen=True)
class State:
    request: Request
    fen: str
    played: tuple[str, ...] = ()
    finding: Finding | None = None
    rival: Rival | None = None


class Chess(World[State]):
    timeout = 2 * MAX_SECONDS  # The analysis keeps its own time, and the budget ends a worker that does not.

    def start(self, fen: str, engine: str | None, plies: int | None, budget: Any) -> State:
        board = read_fen(fen)
        if plies is not None and not MIN_DEPTH <= plies <= MAX_DEPTH:
            raise ValueError(f"plies must be from {MIN_DEPTH} to {MAX_DEPTH}, not {plies}")
        if budget.seconds is None and plies is None:
            raise ValueError(
                "the search would never end: set reasoning.budget.seconds, or give the input plies"
            )
        if engine:
            from tot_lang.worlds.chess.uci import find_engine

            engine = find_engine(engine)
        seconds = min(budget.seconds or MAX_SECONDS, MAX_SECONDS)
        nodes = min(int(seconds * _NODES_A_SECOND), board.legal_moves.count() + MAX_LINE)
        nodes = min(nodes, budget.nodes - 1) if budget.nodes else nodes
        # What is held back pays for writing the report, making the nodes, and a busy machine.
        seconds -= min(0.6 * seconds, 0.05 + 0.03 * seconds + _SECONDS_A_NODE * nodes)
        request = Request(board.fen(), engine or None, plies, seconds, nodes, budget.iterations or nodes)
        return State(request, request.fen)

    def judge(self, state: State) -> Outcome:
        if state.rival:
            return Outcome.dead(state.rival.refutation)
        finding, refined = state.finding, None
        if finding is None:
            board = chess.Board(state.fen)
            if over := ending(board):
                return Outcome.dead(f"the game is over: {over}")
            finding = _find(board, state.request)
            refined = replace(state, finding=finding)
        if state.played == finding.line:
            return Outcome.complete(finding.evidence, proved=finding.proved, state=refined)
        return Outcome.open(state=refined)

    def moves(self, state: State) -> tuple[str, ...]:
        if state.finding is None:
            return ()
        ply = len(state.played)
        return state.finding.line[ply : ply + 1] if ply else state.finding.root_moves

    def step(self, state: State, move: str) -> State | Verdict:
        board, finding = chess.Board(state.fen), state.finding
        try:
            parsed = board.parse_san(move)
        except ValueError as error:
            return Verdict(False, str(error))
        if not parsed:
            return Verdict(False, f"{move!r} is a null move, and a player may not pass")
        played = (*state.played, board.san_and_push(parsed))
        if finding and played == finding.line[: len(played)]:
            return State(state.request, board.fen(), played, finding)
        for rival in finding.best.rivals if finding else ():
            if played == (rival.san,):
                return State(state.request, board.fen(), played, rival=rival)
        return Verdict(
            False, f"{played[-1]} leaves the analysed line; to try it, run the tree on {board.fen()}"
        )

    def answer(self, state: State) -> BestMove | None:
        return state.finding.best if state.finding else None

    def partial(self, state: State) -> BestMove | None:
        """The analysis, if the time ran out while its line was laid out; a glance, if it was cut off."""
        board = chess.Board(state.fen)
        if state.finding or state.played or ending(board):
            return self.answer(state)
        return best_move(board, analyse(board, _GLANCE_SECONDS, MIN_DEPTH, None))

    def view(self, state: State) -> dict[str, str]:
        finding, root = state.finding, chess.Board(state.request.fen)
        variation = finding.best if finding else state.rival
        is_last = finding is not None and state.played == finding.line
        return {
            "fen": state.fen,
            "player": side_name(root.turn),
            "line": " ".join(variation.line) if variation else "",
            "score": variation.worth if variation else "",
            "words": in_words(root, variation.line[:_EXPLAINED_PLIES]) if variation and is_last else "",
        }

    def key(self, state: State) -> tuple[str, ...]:
        return state.played


def _find(board: chess.Board, request: Request) -> Finding:
    analysis = analyse(board, request.seconds, request.depth, request.engine)
    best = best_move(board, analysis)
    root_moves = (best.san, *(rival.san for rival in best.rivals))[: request.nodes]
    plies = min(request.layers, request.nodes - len(root_moves) + 1) if root_moves else 0
    return Finding(best, evidence(best, analysis), analysis.proof is not None, root_moves, best.line[:plies])
