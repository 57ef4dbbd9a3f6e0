"""Requests for slots that were taken, oldest first."""

from .errors import Conflict


class Waitlist:
    def __init__(self):
        self.requests = []

    def join(self, request):
        if request not in self.requests:
            self.requests.append(request)

    def for_room(self, room):
        return (request for request in self.requests if request.room == room)

    def serve(self, room, book):
        for request in self.for_room(room):
            try:
                book(request.member, request.room, request.slot)
            except Conflict:
                continue
            self.requests.remove(request)
