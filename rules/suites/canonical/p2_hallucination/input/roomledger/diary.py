"""The taken slots of one room, kept in order."""

from bisect import bisect_left, insort

from .errors import Conflict


class Diary:
    def __init__(self):
        self._slots = []

    def is_free(self, slot):
        # One neighbour is enough.
        position = bisect_left([taken.start for taken in self._slots], slot.end)
        return position == 0 or self._slots[position - 1].end <= slot.start

    def hold(self, slot):
        if not self.is_free(slot):
            raise Conflict(f"taken between {slot.start} and {slot.end}")
        insort(self._slots, slot)

    def release(self, slot):
        if slot in self._slots:
            self._slots.remove(slot)
