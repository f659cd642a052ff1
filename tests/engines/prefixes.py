"""The fewest tokens that a set of calls could have cost, worked out without the engine's code."""

from llama_cpp import Llama
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from tot_lang.engines.base import Engine
from tot_lang.query import Choice, continued


class Recorder(Engine):
    """An engine that keeps each (query, reply) of the one it wraps, in `calls`."""

    def __init__(self, engine):
        self.engine, self.name, self.capabilities = engine, engine.name, engine.capabilities
        self.calls = []

    async def generate(self, query):
        return self._keep(query, await self.engine.generate(query))

    async def weigh(self, query):
        return self._keep(query, await self.engine.weigh(query))

    def most_tokens(self, query):
        return self.engine.most_tokens(query)

    def close(self):
        self.engine.close()

    def _keep(self, query, reply):
        self.calls.append((query, reply))
        return reply


def distinct_prefix_tokens(model_path, calls):
    """Count the distinct prefixes of each call's prompt with its reply, or with each of its options."""
    llama = Llama(str(model_path), vocab_only=True, verbose=False)
    trie, count = {}, 0
    for query, reply in calls:
        head = _rendered(llama, query.prompt.messages)
        for ending in query.shape.options if isinstance(query.shape, Choice) else [reply.text]:
            node = trie
            for token in llama.tokenize((head + continued(query.prompt.text, ending)).encode(), special=True):
                count += token not in node
                node = node.setdefault(token, {})
    llama.close()
    return count


def _rendered(llama, messages):
    if not messages:
        return ""
    formatter = Jinja2ChatFormatter(llama.metadata["tokenizer.chat_template"], eos_token="", bos_token="")
    return formatter(messages=[{"role": turn.role, "content": turn.content} for turn in messages]).prompt
