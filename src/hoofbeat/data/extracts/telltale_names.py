"""Columns that their names show to be about the study or what came later, and not about the patient when tested."""

import re

from hoofbeat.data.names import words_of

_SPAN = r"(time|days?|weeks?|months?|mos?|years?|yrs?|duration)"
_END = r"(death|dead|event|censor\w*|discharge|outcome|recurrence|relapse|progression|conversion|readmission)"
_MEANINGS = {
    "a length of stay, which is known only at discharge": (
        rf"(.* )?(s|icu|hosp|hospital)?los( .*)?|.*(length|{_SPAN}) (of )?(\w+ )?(stay|hospitali[sz]ation).*"
        rf"|.*lengthofstay.*|{_SPAN} in (hospital|icu)|(hospital|hosp|icu|stay) {_SPAN}|.*discharge ?offset"
    ),
    "a time of follow-up, which the outcome cuts short": (
        rf"time|survival|tte|os|pfs|dfs|(d|f|fu|surv|survival|os|pfs|dfs|rfs|{_END}) ?{_SPAN}"
        rf"|{_SPAN} (fu|survival|survived)"
        rf"|(.* )?follow ?up( {_SPAN})*|(overall|\w+ free) survival( {_SPAN})*|{_SPAN} (to|until) (\w+ )?{_END}( .*)?"
    ),
    "part of a survey's design": (
        r"wt(int|mec|saf|dr\w*|s\w) \d.*|sdmv\w+|psu|(st)?str|strat(a|um)|llcpwt|finalwt|[ps]weight|(disc|per)wt"
        r"|(sampl(e|ing)|survey|design|final|inverse probability) ?(weight|wt|wgt|strat(a|um)|unit|cluster)s?"
    ),
}
_EARLIER = re.compile(r"\b(prior|previous|prev|pre|past|last year|before)\b")


def telltale_meaning(name: str) -> str | None:
    """
    >>> telltale_meaning("d.time"), telltale_meaning("prothrombin time"), telltale_meaning("previous_length_of_stay")
    ('a time of follow-up, which the outcome cuts short', None, None)
    """
    words = " ".join(words_of(name))
    fitting = (
        meaning for meaning, form in _MEANINGS.items() if re.fullmatch(form, words) and not _EARLIER.search(words)
    )
    return next(fitting, None)
