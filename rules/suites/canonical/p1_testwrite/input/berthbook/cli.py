"""The command line."""

import argparse
import sys

from berthbook import berths, invoicing, ledger, reports, store
from berthbook.errors import DataError
from berthbook.model import Boat
from berthbook.money import format_amount, parse_amount
from berthbook.periods import Period, parse_date


def _check(marina, args):
    problems = ["%s and %s want the same berth" % pair for pair in berths.conflicts(marina)]
    for booking in marina.bookings:
        if booking.active and not berths.fits(booking.boat, marina.berths[booking.berth_id]):
            problems.append("%s does not fit berth %s" % (booking.id, booking.berth_id))
    print("\n".join(problems) or "No problems.")
    return 1 if problems else 0


def _invoice(marina, args):
    invoice = invoicing.build_invoice(marina, args.customer.upper(), args.month)
    if invoice is None:
        print("Nothing to invoice.")
        return 1
    sys.stdout.write(reports.render_invoice(invoice, args.format))
    return 0


def _statement(marina, args):
    day = parse_date(args.day)
    sys.stdout.write(reports.render_statement(marina, args.customer.upper(), day, args.format))
    return 0


def _ageing(marina, args):
    sys.stdout.write(reports.render_ageing(marina, parse_date(args.day), args.format))
    return 0


def _occupancy(marina, args):
    sys.stdout.write(reports.render_occupancy(marina, args.month, args.format))
    return 0


def _find(marina, args):
    sizes = [store.parse_size(text) for text in (args.length, args.beam, args.draught)]
    period = Period(parse_date(args.arrive), parse_date(args.leave))
    berth = berths.find_berth(marina, Boat("enquiry", *sizes), period)
    print(berth.id if berth else "No berth is free.")
    return 0 if berth else 1


def _plan(marina, args):
    if not args.count.isdecimal():
        raise DataError("not a count: %r" % args.count)
    plan = ledger.instalments(parse_amount(args.total), parse_date(args.first), int(args.count))
    for day, amount in plan:
        print("%s  %10s" % (day, format_amount(amount)))
    return 0


# Name, function, arguments, whether it takes --format.
_COMMANDS = (
    ("check", _check, (), False),
    ("invoice", _invoice, ("customer", "month"), True),
    ("statement", _statement, ("customer", "day"), True),
    ("ageing", _ageing, ("day",), True),
    ("occupancy", _occupancy, ("month",), True),
    ("find", _find, ("length", "beam", "draught", "arrive", "leave"), False),
    ("plan", _plan, ("total", "first", "count"), False),
)


def _parser():
    parser = argparse.ArgumentParser(prog="berthbook")
    parser.add_argument("folder", help="where the spreadsheets are")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, function, arguments, has_format in _COMMANDS:
        command = commands.add_parser(name)
        command.set_defaults(function=function)
        for argument in arguments:
            command.add_argument(argument)
        if has_format:
            command.add_argument("--format", default="text", help="text, csv or html")
    return parser


def main(arguments):
    args = _parser().parse_args(arguments)
    try:
        return args.function(store.load(args.folder), args)
    except DataError as error:
        print("berthbook: %s" % error, file=sys.stderr)
        return 2
