"""The last stages before a finding is stored: duplicates, and then the critic."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from recalld.distil import claims
from recalld.distil.shapes import Finding, Fold, Judge


def screen(
    state: Fold,
    judge: Judge,
    is_known: Callable[[Finding], bool],
    bind: Callable[[Finding], tuple[str, ...]],
) -> Fold:
    """Screen what the fold has newly come to hold.

    What another thread or a note says already is not put to the critic. It is kept as more
    evidence for the first, and the inbox shows the two as one.
    """
    dropped, own = Counter(state.dropped), claims.Register[Finding]()
    kept: list[Finding] = []
    doubtful: list[Finding] = []
    for finding in state.held:
        claim = claims.read(finding.text)
        if not finding.screened:
            if any(claims.restates(claim, other) for other, _ in own.near(claim)):
                dropped["duplicate"] += 1
                continue
            if is_known(finding):
                dropped["duplicate"] += 1
            else:
                doubtful.append(finding)
        own.add(claim, finding)
        kept.append(finding)
    verdicts = judge.criticise(doubtful) if doubtful else []
    refused = {finding.id for finding, keep in zip(doubtful, verdicts, strict=True) if not keep}
    dropped["critic"] += len(refused)
    held = tuple(
        finding if finding.screened else replace(finding, screened=True, anchors=bind(finding))
        for finding in kept
        if finding.id not in refused
    )
    return replace(state, held=held, dropped=dict(+dropped))
