'The queries of the tree evidence, for LMQL. Written by `tot compile`.'

import lmql


def opening():
    return 'How likely is the condition, given these results?'
