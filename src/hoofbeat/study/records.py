"""The keys of a study of dated records."""

from hoofbeat.study.section import Section


class RecordsDesign(Section):
    @property
    def has_records(self) -> bool:
        return False
