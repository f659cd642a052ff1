"""The API. Each docstring is a route's description in the OpenAPI document."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.responses import StreamingResponse

from tot_lang.errors import InputError
from tot_lang.server import bodies
from tot_lang.server.detail import detail, node_detail
from tot_lang.server.disconnection import disconnected
from tot_lang.server.errors import JsonReply
from tot_lang.server.session import Session
from tot_lang.server.sessions import Sessions
from tot_lang.server.stream import stream

router = APIRouter(responses={"4XX": {"model": bodies.Refused, "description": "Refused, with the cause."}})
_ALL = "/api/tot/sessions"
_ONE = _ALL + "/{session_id}"
_NODE = _ONE + "/nodes/{node}"


async def _sessions(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


All = Annotated[Sessions, Depends(_sessions)]


async def _session(session_id: str, sessions: All) -> Session:
    return sessions[session_id]


One = Annotated[Session, Depends(_session)]


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/health", response_model=bodies.Health)
async def health(sessions: All) -> JsonReply:
    """Whether the server is up. No model is asked."""
    return JsonReply(bodies.Health(running=sessions.running))


@router.get("/api/tot/trees", response_model=bodies.TreeList)
async def list_trees(sessions: All) -> JsonReply:
    """The offered trees, with their typed inputs."""
    return JsonReply(bodies.TreeList(trees=sessions.catalog.trees()))


@router.get("/api/tot/profiles", response_model=bodies.ProfileList)
async def list_profiles(sessions: All) -> JsonReply:
    """The offered model profiles. The first is the default."""
    return JsonReply(
        bodies.ProfileList(profiles=[bodies.Profile(name=name) for name in sessions.catalog.profiles])
    )


@router.get("/api/tot/limits", response_model=bodies.ServerLimits)
async def read_limits(sessions: All) -> JsonReply:
    """What this server allows."""
    caps = sessions.caps
    return JsonReply(bodies.ServerLimits(max_expansions=caps.expansions, max_concurrent=caps.searches))


@router.post(_ALL, response_model=bodies.Summary, status_code=201)
async def create_session(asked: bodies.NewSession, sessions: All) -> JsonReply:
    """Create a search. It answers at once, and works in the background."""
    session = await sessions.create(asked)
    return JsonReply(await session.summary(), 201, {"Location": f"{_ALL}/{session.id}"})


@router.get(_ALL, response_model=bodies.SessionList)
async def list_sessions(sessions: All) -> JsonReply:
    """Every session, newest first."""
    return JsonReply(bodies.SessionList(sessions=await sessions.summaries()))


@router.get(_ONE, response_model=bodies.Detail)
async def read_session(session: One) -> JsonReply:
    """The tree, its frontier, the candidate answers and the result."""
    summary = await session.summary()
    return await asyncio.to_thread(lambda: JsonReply(detail(session.folder, summary)))


@router.delete(_ONE, status_code=204)
async def delete_session(session: One, sessions: All) -> None:
    """Stop the search and remove its run, with its plain chain if it has one."""
    await sessions.delete(session)


@router.post(_ONE + "/run", response_model=bodies.Summary, status_code=202)
async def run(session: One, sessions: All, more: bodies.More | None = None) -> JsonReply:
    """Go on in the background, until an answer, exhaustion, a budget or the cap of expansions."""
    await sessions.run(session, more.expansions if more else None)
    return JsonReply(await session.summary(), 202)


@router.post(_ONE + "/step", response_model=bodies.Summary, status_code=202)
async def step(session: One, sessions: All, more: bodies.More | None = None) -> JsonReply:
    """One iteration, in the background. With `expansions`, it may pass the cap."""
    await sessions.run(session, more.expansions if more else None, step=True)
    return JsonReply(await session.summary(), 202)


@router.post(_ONE + "/pause", response_model=bodies.Summary)
async def pause(
    session: One, now: Annotated[bool, Query(description="Do not wait for the model.")] = False
) -> JsonReply:
    """Stop after the current phase, and give up any review. It answers when the search has stopped."""
    await (session.cancel(edits_too=True) if now else session.pause())
    return JsonReply(await session.summary())


@router.post(_ONE + "/plain", response_model=bodies.Summary, status_code=201)
async def plain_chain(session: One, sessions: All) -> JsonReply:
    """Another session, which gives the same problem to one plain chain. Asking again gives the same one."""
    return JsonReply(await (await sessions.plain(session)).summary(), 201)


@router.get(_ONE + "/events", response_class=EventStream, status_code=200)
async def events(
    session: One,
    after: Annotated[int, Query(ge=0, description="Leave out this many events.")] = 0,
    follow: Annotated[bool, Query(description="Stay open for further events.")] = True,
    last_event_id: Annotated[int | None, Header(ge=0, description="In place of `after`.")] = None,
) -> EventStream:
    """The run's log as Server-Sent Events, with line numbers as ids. An event named `session` holds the
    summary, and one named `deleted` ends the stream."""
    after = after if last_event_id is None else last_event_id
    if after > (count := (await session.summary()).events):
        raise InputError(f"there is no event {after}: the session has {count}")
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return EventStream(stream(session, after, follow=follow), headers=headers)


@router.delete(_NODE, response_model=bodies.Deletion)
async def delete_subtree(
    request: Request,
    session: One,
    node: str,
    reason: Annotated[str, Query(description="Why, for the review model and the log.")] = "",
    overrule: Annotated[bool, Query(description="Do not ask the review model.")] = False,
) -> JsonReply:
    """Prune a node and all below it, if the review model agrees. Its objection is no error. A client that
    goes away gives up the review, and nothing is pruned."""
    review = None
    if overrule:
        await session.prune(node, reason)
    else:
        unwanted = asyncio.create_task(disconnected(request))
        try:
            review = await session.review(node, reason, unwanted)
        finally:
            unwanted.cancel()
    deleted = review is None or review.approved
    return JsonReply(bodies.Deletion(deleted=deleted, review=review, session=await session.summary()))


@router.post(_NODE + "/note", response_model=bodies.Summary)
async def add_note(session: One, node: str, words: bodies.Words) -> JsonReply:
    """Text that the model sees in later prompts below this node. The root is `0`."""
    await session.steer("note", node, words.text)
    return JsonReply(await session.summary())


@router.get(_NODE + "/moves", response_model=bodies.Moves)
async def list_moves(session: One, node: str) -> JsonReply:
    """The legal moves at this node."""
    return JsonReply(bodies.Moves(moves=list(await session.moves(node))))


@router.post(_NODE + "/thought", response_model=bodies.Addition)
async def add_thought(session: One, node: str, words: bodies.Words) -> JsonReply:
    """Your own child of this node, judged like any other."""
    made = await session.add_thought(node, words.text)
    thought = await asyncio.to_thread(node_detail, session.folder, made) if made else None
    return JsonReply(bodies.Addition(**dict(await session.summary()), thought=thought))


@router.post(_NODE + "/resample", response_model=bodies.Summary)
async def resample(session: One, node: str) -> JsonReply:
    """Fresh children for this node."""
    await session.steer("resample", node)
    return JsonReply(await session.summary())
