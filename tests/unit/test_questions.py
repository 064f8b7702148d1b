from typing import get_args

import msgspec

from recalld.daemon.reconcile.questions import Question

RELEASED = """AskBacklog AskProgress AskBook AskSummaries AskIds AskIdsMadeBy AskForgotten
    AskErasures AskErasedSources AskTombstones AskLimit AskHealth AskEmbedding AskSources Filing"""


def test_the_hub_knows_every_tag_that_a_released_machine_sends():
    shapes = [msgspec.inspect.type_info(question) for question in get_args(Question)]
    assert {(s.tag_field, s.tag) for s in shapes} >= {("type", tag) for tag in RELEASED.split()}
