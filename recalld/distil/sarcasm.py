"""Words that a person does not mean."""

from recalld.distil.sentences import plain, words

_MARKED = words(
    r"(?:^|\s)/s\b|[\U0001f644\U0001f643\U0001f921]|\.\.\. ?not\b[.!]*$|\b(?:just kidding|jk|lol"
    r"|lmao|(?:i'm|only) (?:joking|kidding)|sarcas\w+|said no ?one|yolo)\b"
)
_MOCK_PRAISE = words(
    r"\b(?:yeah,? right|(?:oh|ah|yeah),? (?:sure|yes)|by all means"
    r"|sure,? (?:why not|let'?s (?:just|always|never))"
    r"|(?:oh|wow),? (?:great|good|nice|perfect|lovely)|genius|while (?:we|you)'re at it, why)\b"
    r"|(?:^|[.!] )(?:(?:oh|wow|just),? )?(?:brilliant|wonderful|fantastic|marvell?ous|great idea"
    r"|what an? \w+ (?:idea|plan))\b.{0,30}\b(?:just|all|every\w*|always|never)\b"
)
_MOCK_REASON = words(
    r"\bwhat(?:'s the worst| could (?:possibly )?go wrong)\b"
    r"|\bwho (?:even )?(?:needs|cares|doesn'?t|reads|wants)\b|\bnothing (?:says|beats|bad)\b"
    r"|\bbecause,? (?:that(?:'s| is) )?(?:obviously|clearly|apparently|of course|why not|such|just)"
    r"|\b(?:overrated|for (?:cowards|losers|wimps|the weak|amateurs)|real (?:programm|engine)ers)\b"
    r"|\b(?:work(?:ed|s)|went|go(?:es)?|end(?:s|ed)?)(?: out)? (?:\w+ )?(?:well|great) last time"
    r"|\b(?:worked|went)(?: out)? (?:so|really) (?:well|great)\b"
    r"|\b(?:always|that'll|that will|sure to) (?:go(?:es)?|ends?|be) (?:well|fun|great)\b"
    r"|\b(?:will|'ll|all|just|really) (?:just )?(?:love|be thrilled)\b"
    r"|\bnever (?:\w+ ){0,2}(?:gone wrong|hurt any|backfired)"
)
_DELIGHT = r"(?:loves?|enjoys?|adores?|fun|favou?rite|delight\w*|thrill\w*|best part)"
_MISERY = (
    r"(?:outages?|downtime|los(?:e|ing)|debugging|paged|\d ?am|crash\w*|breach\w*|hack(?:ed|ers)"
    r"|waiting|bugs|broken|incidents?|conflicts|surprises|segfaults)"
)
_ENJOYED_MISERY = words(
    rf"\b{_DELIGHT}\b(?: \S+){{0,4}} {_MISERY}\b|\b{_MISERY} (?:\S+ ){{1,3}}{_DELIGHT}\b"
)
_MALPRACTICE = words(
    r"\b(?:(?:commit|hard-?code|log|publish|print)(?: \w+){0,3} (?:passwords?|secrets|credentials"
    r"|api keys?)|passwords? in (?:plain|clear) ?text|force.push(?: \w+){0,2} (?:main|master)"
    r"|(?:skip|delete|disable|ignore)(?: the)? (?:all (?:the |our )?|every )(?:tests?|errors?"
    r"|backups?|security)|(?:deploy|ship|release)(?: \w+){0,3} (?:on fridays?|without test\w+)"
    r"|test(?: \w+)? in prod\w*|(?:drop|delete) the prod\w* (?:database|db))\b"
)
_CALLED_A_JOKE = words(
    r"(?<!not )(?<!n't )\b(?:sarcas\w+|joking|kidding|a joke|tongue.in.cheek|facetious|ironic)\b"
)
_OPENING_CHARACTERS = 300
_REFUSES = words(r"\b(?:never|not|no|don'?t|\w+n't|avoid|stop|without|rather than|instead of)\b")


def calls_it_a_joke(answer: str) -> bool:
    """The agent is a better judge of dry sarcasm than any pattern, and says so as it answers."""
    return bool(_CALLED_A_JOKE.search(plain(answer[:_OPENING_CHARACTERS])))


def is_sarcastic(quote: str, prompt: str) -> bool:
    """It is marked so, or its line mocks, delights in harm, or asks for what nobody wants."""
    start = prompt.find(quote)
    end = prompt.find("\n", start + len(quote))
    line = plain(prompt[prompt.rfind("\n", 0, start) + 1 : end if end >= 0 else None])
    wrong = _MALPRACTICE.search(quote)
    if wrong and not _REFUSES.search(quote, 0, wrong.start()):
        return True
    cues = _MARKED, _MOCK_PRAISE, _MOCK_REASON, _ENJOYED_MISERY
    return any(cue.search(line) for cue in cues)
