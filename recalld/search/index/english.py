"""English word lists."""

_IRREGULAR = """
    become became, begin began begun, bind bound, break broke broken, bring brought, build built,
    buy bought, catch caught, child children, choose chose chosen, come came, deal dealt,
    draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, index indices, keep kept, know knew known, learn learnt, lose lost,
    make made, mean meant, meet met, override overrode overridden, overwrite overwrote overwritten,
    pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said,
    see saw seen, seek sought, sell sold, send sent, show shown, sing sang sung, sleep slept,
    speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck, swim swam swum,
    take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, wake woke woken, wear wore worn, write wrote written
"""

BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
"""The forms that a stemmer cannot undo by cutting off an ending."""
