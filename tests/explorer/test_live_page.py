"""The live page, against a real server on loopback."""

import asyncio
import contextlib
import re
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.explorer.pages import MARKUP, card, choose, drawn, expect_selected, spills_sideways
from tests.scripted import Scripted, write_tree
from tests.server.serving import TOKEN, serving, tot_serve
from tot_lang.errors import ModelError

AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def endless():
    """A tree that grows two children for each expansion, and never concludes."""
    return write_tree(
        "endless",
        initial="""
            inputs: {topic: str, count: {type: int, default: 3}, loud: {type: bool, default: false}}
            prompt: 'Muse on ${topic}, ${count} times, loud: ${loud}.'
        """,
        reasoning="""
            stopping: {items: ["Is it over?"]}
            search: {width: 1, branches: 2, max_iterations: null}
        """,
    )


def musing(approval=0.9, **more):
    return Scripted(judge=lambda prompt: approval if "dropped" in prompt else 0.1, **more)


def start(page, url, expansions, button="Search", topic="tides"):
    page.goto(f"{url}/#token={TOKEN}")
    page.get_by_label("topic").fill(topic)
    page.get_by_label("Most expansions").fill(str(expansions))
    page.get_by_role("button", name=button, exact=True).click()
    expect(card(page, "0")).to_be_attached()


def expect_paused_at(page, expansions):
    expect(page.locator("#expansions")).to_contain_text(re.compile(f"^{expansions} of"))
    expect(page.locator("#state")).to_have_text("paused")


def test_a_search_is_created_from_a_form_and_watched_to_its_answer(page):
    with serving("runs", ["letter_count", "game24"], max_expansions=500) as url:
        page.goto(f"{url}/#token={TOKEN}")
        page.get_by_role("radio", name="game24").check()
        expect(page.get_by_role("spinbutton", name="target")).to_have_attribute("placeholder", "24")
        page.get_by_label("numbers list").fill("4 nine")
        page.click("#start")
        expect(page.locator("#refusal")).to_contain_text("numbers")
        page.get_by_label("numbers list").fill("1 2 3 4")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#state")).to_have_text("finished")
        expect(page.locator("#banner .badge")).to_have_text("✓ verified")
        page.click("#panel .steps button >> nth=0")
        expect(page.get_by_label("State", exact=True)).to_contain_text("left")
        page.click("#candidates button")
        expect(page.locator("#panel .outcome")).to_contain_text("= 24")
        expect(page.locator("#run")).to_be_disabled()

        page.click("#show-chain")
        expect(page.locator("#chain .badge")).to_be_visible()
        expect(page.locator("#chain .stream")).to_contain_text(re.compile(r"\d [-+*/] \d"))

        page.click("#home")
        expect(page.locator("#sessions li")).to_have_text([re.compile("game24 1 2 3 4.*verified")])
        page.on("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("#earlier")).to_be_hidden()


def test_typed_inputs_and_the_profile_reach_the_model_and_markup_stays_text(page, endless):
    first, second = musing(), musing(write=lambda prompt, seed: f"<img src=x></script>{seed}")
    with serving("runs", [endless], {"small": first, "large": second}) as url:
        page.goto(f"{url}/#token={TOKEN}")
        page.get_by_label("topic").fill(MARKUP)
        page.get_by_role("spinbutton", name="count").fill("7")
        page.get_by_role("combobox", name="loud").select_option("true")
        page.get_by_label("Model profile").select_option("large")
        page.click("#start-paused")
        expect_paused_at(page, 0)
        page.click("#step")
        expect(page.locator("#frontier button")).to_contain_text(["<img src=x></script>"] * 2)
        assert (first.queries, len(second.prompts(f"{MARKUP}, 7 times, loud: "))) == ([], 2)
        assert "loud: true" in second.prompts()[0].lower()
        assert page.locator("img").count() == 0
        page.click("#home")
        expect(page.locator("#sessions a")).to_contain_text("</script><img")
        assert page.locator("img").count() == 0


def test_it_grows_before_ones_eyes_and_can_go_past_its_cap(page, endless):
    released = threading.Event()

    class Held(Scripted):
        async def generate(self, query):
            while len(self.finished) > 1 and not released.is_set():
                await asyncio.sleep(0.01)
            return await super().generate(query)

    with serving("runs", [endless], {"default": Held(judge=lambda _: 0.1)}, max_expansions=4) as url:
        start(page, url, 4)
        expect(page.locator("#phase")).to_have_text("iteration 2 · generate")
        expect(page.locator("#state")).to_have_text("running")
        expect(page.locator(".card[data-active]")).to_have_attribute("data-node", "0.1")
        expect(page.locator("#frontier")).to_contain_text("Frontier (2)")
        page.fill("#steer-text", "half a no")
        released.set()
        expect_paused_at(page, 4)
        expect(page.locator("#frontier")).to_contain_text("Frontier (5)")
        expect(page.locator("#steer-text")).to_have_value("half a no")
        expect(page.locator("#banner")).to_have_text("No answer yet")
        expect_selected(page, "0")

        page.get_by_role("button", name="Continue past the cap").click()
        expect_paused_at(page, 8)


def test_a_running_search_can_be_paused(page, endless):
    with serving("runs", [endless], {"default": musing(delay=lambda _: 0.05)}, max_expansions=100_000) as url:
        start(page, url, 100_000)
        page.get_by_role("button", name="Pause").click()
        expect(page.locator("#state")).to_have_text("paused")
        expect(page.locator("#run")).to_have_text("Continue")


def test_pruning_shows_the_reviews_reason_and_leads_on_to_steering(page, endless):
    model = musing(write=lambda prompt, seed: "it drifts" if "dropped" in prompt else f"thought {seed}")
    with serving("runs", [endless], {"default": model}) as url:
        start(page, url, 2)
        expect_paused_at(page, 2)
        choose(page, "0.1")
        page.click("#prune")
        expect(page.locator("#pruning-title")).to_have_text("Prune this thought and the 2 nodes below it?")
        page.keyboard.type("off topic")
        page.keyboard.press("Enter")
        expect(page.locator("#steer-outcome")).to_contain_text(re.compile("agrees.*it drifts"))
        expect(page.locator('.card[data-fate="pruned"]')).to_have_count(3)
        expect(page.locator("#frontier button")).to_have_count(1)
        expect_selected(page, "0")

        expect(page.locator("#steer-text")).to_be_focused()
        page.keyboard.type("Think of the moon.")
        page.click("#add-note")
        expect(page.get_by_label("Steering")).to_contain_text("Your note: Think of the moon.")
        page.click("#run")
        expect_paused_at(page, 4)
        assert model.prompts("Think of the moon.")
        choose(page, "0.1")
        expect(page.locator("#panel .outcome")).to_contain_text("off topic")
        expect(page.locator("#steering")).to_be_hidden()


def test_an_objection_can_be_heeded_or_overruled(page, endless):
    model = musing(0.1, write=lambda prompt, seed: "it is needed" if "dropped" in prompt else f"t {seed}")
    with serving("runs", [endless], {"default": model}) as url:
        start(page, url, 1)
        expect_paused_at(page, 1)
        choose(page, "0.2")
        for button, fate in (("#keep", "open"), ("#overrule", "pruned")):
            page.click("#prune")
            expect(page.locator("#overrule")).to_be_hidden()
            page.click("#ask-review")
            expect(page.locator("#review")).to_contain_text(re.compile("objects.*it is needed"))
            page.click(button)
            expect(page.locator("#pruning")).to_be_hidden()
            expect(card(page, "0.2")).to_have_attribute("data-fate", fate)


def test_a_thought_of_ones_own_and_resampling_on_a_phone(new_page, endless):
    page = new_page(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    with serving("runs", [endless], {"default": musing()}) as url:
        page.goto(f"{url}/#token={TOKEN}")
        expect(page.locator("#start")).to_be_visible()
        assert not spills_sideways(page)
        start(page, url, 1, "Start paused")
        page.tap("#add-thought")
        expect(page.locator("#steer-outcome")).to_have_text("Write the thought first.")
        page.fill("#steer-text", "x" * 10_001)
        page.tap("#add-thought")
        expect(page.locator("#steer-outcome .error")).to_contain_text(re.compile("10,?000"))
        page.fill("#steer-text", "The moon pulls.")
        page.tap("#add-thought")
        expect(page.locator("#steer-outcome")).to_contain_text("added")
        expect(page.locator("#frontier")).to_contain_text("The moon pulls.")
        page.tap("#resample")
        expect(page.locator("#spent")).to_contain_text("4 nodes")
        assert not spills_sideways(page)


def test_a_link_leads_back_and_the_stream_is_rejoined_after_a_kill(new_page):
    page, other = new_page(), new_page()
    flags = ["game24", "--model", "random", "--runs", "runs"]
    with contextlib.ExitStack() as servers:
        process, url = servers.enter_context(tot_serve(*flags))
        page.goto(f"{url}/#token={TOKEN}")
        page.get_by_label("numbers list").fill("4 9 10 13")
        page.click("#start-paused")
        page.click("#step")
        expect_paused_at(page, 1)
        link = page.url

        process.kill()
        process.wait()
        expect(page.locator("#state")).to_have_text("reconnecting")
        servers.enter_context(tot_serve(*flags, "--port", urlsplit(url).port))
        expect(page.locator("#state")).to_have_text("paused")
        page.click("#step")
        expect_paused_at(page, 2)

        other.goto(re.sub("token=[^&]*&", "", link))
        expect(other.locator("#trouble")).to_contain_text("needs a token")
        other.goto(link)
        expect_paused_at(other, 2)
        drawn(page)
        # Had the first page missed or repeated an event, its calls or its phases would differ.
        expect(other.locator("#spent")).to_have_text(page.text_content("#spent"))
        expect(other.locator("#slider")).to_have_attribute("max", page.get_attribute("#slider", "max"))


def test_a_hidden_tab_gives_up_its_stream_and_catches_up_later(page, endless):
    hide = """(value) => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    with serving("runs", [endless], {"default": musing()}) as url:
        start(page, url, 2, "Start paused")
        expect_paused_at(page, 0)
        with page.expect_event("requestfailed", lambda request: "/events" in request.url):
            page.evaluate(hide, True)
        assert page.request.post(
            f"{url}/api/tot/sessions/{page.url.partition('session=')[2]}/run", headers=AUTHORIZED
        ).ok
        with page.expect_request(re.compile(r"/events\?after=[1-9]")):
            page.evaluate(hide, False)
        expect_paused_at(page, 2)
        expect(page.locator(".card")).to_have_count(5)


def test_a_failed_model_and_a_search_that_is_gone_are_explained(page, endless):
    def fail(prompt, seed):
        raise ModelError("the model is on fire")

    with serving("runs", [endless], {"default": musing(write=fail)}) as url:
        start(page, url, 2)
        expect(page.locator("#state")).to_have_text("failed")
        expect(page.locator("#trouble")).to_contain_text("the model is on fire")
        session = page.url.partition("session=")[2]
        assert page.request.delete(f"{url}/api/tot/sessions/{session}", headers=AUTHORIZED).ok
        expect(page.locator("#trouble")).to_contain_text("This search has been deleted.")
        page.reload()
        expect(page.locator("#trouble")).to_contain_text(session)
