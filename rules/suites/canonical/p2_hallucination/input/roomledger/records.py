"""What the desk keeps."""

from dataclasses import dataclass

from .slots import Slot


@dataclass
class Room:
    name: str
    hourly_cents: int


@dataclass
class Member:
    id: str
    name: str
    plan: str


@dataclass
class Booking:
    id: int
    member: str
    room: str
    slot: Slot
    price_cents: int
    title: str
    tags: list
    promo_percent: int = 0
    cancelled: bool = False
    refund_cents: int = 0
    billed_cents: int = 0

    def __post_init__(self):
        self.title = " ".join(self.title.split())
        self.tags = sorted(set(self.tags))

    @property
    def owed_cents(self):
        return self.price_cents - self.refund_cents - self.billed_cents


@dataclass
class Request:
    member: str
    room: str
    slot: Slot
