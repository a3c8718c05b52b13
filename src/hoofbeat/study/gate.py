"""The keys that say how a challenger is judged before it becomes the champion."""

from hoofbeat.study.section import Section, Several, Share


class Gate(Section):
    fraction: Share | None = None
    sites: Several[str] = ()
