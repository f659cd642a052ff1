'The queries of the tree evidence, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


def opening():
    return 'How likely is the condition, given these results?'
