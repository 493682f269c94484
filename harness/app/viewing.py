"""The pages of `judge view`. All that a page shows follows from its address."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, redirect, request, url_for
from werkzeug.serving import BaseWSGIServer
from werkzeug.wrappers import Response

from harness.api.browsing import ItemFilter
from harness.api.item_details import item_details, item_lines
from harness.api.shelf import Shelf
from harness.app.label_form import start_labelling
from harness.app.server import local_server, rendered
from harness.card import Card
from harness.errors import HarnessError, InputError
from harness.render import Bullets, Headline, LineChart, Part, Section, text
from harness.stats.arrays import Codes
from harness.validation.run_rates import RESTS_ON, rate_parts

ITEMS_A_PAGE = 50
CHANGES_A_PAGE = 20
FAILURES_IN_OVERVIEW = 4


@dataclass(frozen=True)
class Paging:
    every: Codes
    size: int
    number: int

    @classmethod
    def asked(cls, every: Codes, size: int) -> "Paging":
        last = max(1, -(-len(every) // size))
        return cls(every, size, min(max(request.args.get("page", 1, type=int), 1), last))

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def shown(self) -> Codes:
        return self.every[self.start : self.start + self.size]


def make_viewer(shelf: Shelf, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """The server of the sources on `shelf`, and its address."""
    pages = Blueprint("view", __name__)

    def page(template: str, name: str | None = None, **values: Any) -> str:
        names = list(shelf.paths())
        common = {"shelf": shelf, "names": names, "name": name, "request": request}
        return rendered(template, link=_link, here=_here, text=text, **common, **values)

    @pages.get("/")
    def home() -> str | Response:
        if shelf.only:
            return redirect(_link("overview", name=next(iter(shelf.paths()))))
        rates = shelf.rates(request.args.get("read", ""))
        return page(
            "runs.html",
            rates={rate.name: rate for rate in reversed(rates.known)},
            trend=[part for part in rate_parts(rates.known) if _is_trend(part)],
            unread=rates.unread,
            waiting=rates.waiting,
            rests_on=RESTS_ON,
        )

    @pages.get("/run/<path:name>")
    def overview(name: str) -> tuple[str, int]:
        source = shelf.open(name)
        problem = None
        try:
            card = _card_of(shelf, name)
        except InputError as error:  # shown beside the form, where it can be put right
            card = shelf.card(name, "", "")
            problem = str(error)
        failed = (
            source.matching(ItemFilter(verdict="fail")) if "fail" in source.by_verdict else None
        )
        parts = card.document().parts
        shown = page(
            "overview.html",
            name,
            source=source,
            card=card,
            leading=[*([] if problem else _headlines(parts)), *filter(_is_caution, parts)],
            failures=[] if failed is None else item_lines(source, failed[:FAILURES_IN_OVERVIEW]),
            problem=problem,
        )
        return shown, 400 if problem else 200

    @pages.get("/card/<path:name>")
    def card(name: str) -> str:
        whole = _card_of(shelf, name)
        return page("card.html", name, document=whole.document())

    @pages.get("/items/<path:name>")
    def items(name: str) -> str:
        source = shelf.open(name)
        wanted = ItemFilter(*(request.args.get(field.name, "") for field in fields(ItemFilter)))
        rows = source.matching(wanted)
        paging = Paging.asked(rows, ITEMS_A_PAGE)
        row = int(paging.shown[0]) if len(rows) else None
        if "id" in request.args:
            row = source.row_of(request.args["id"])
        neighbours = {}
        if row is not None and len(rows):
            place = min(int(rows.searchsorted(row)), len(rows) - 1)
            paging = Paging(rows, ITEMS_A_PAGE, place // ITEMS_A_PAGE + 1)
            beside = {"previous": rows[rows < row][-1:], "next": rows[rows > row][:1]}
            neighbours = {k: source.frame["id"].iat[at[0]] for k, at in beside.items() if len(at)}
        return page(
            "items.html",
            name,
            source=source,
            wanted=asdict(wanted),
            paging=paging,
            lines=item_lines(source, paging.shown, wanted.question),
            details=None if row is None else item_details(source, row),
            neighbours=neighbours,
        )

    @pages.route("/label/<path:name>", methods=["GET", "POST"])
    def label(name: str) -> Response | tuple[str, int]:
        source = shelf.open(name)
        if not source.run or not shelf.can_label(name):
            raise InputError("Only a run of your own can be labelled here.")
        problem = None
        if request.method == "POST":
            try:
                return redirect(start_labelling(server, source.run, request.form), 303)
            except InputError as error:
                problem = str(error)
        typed = request.form or request.args
        shown = page("label_form.html", name, source=source, typed=typed, problem=problem)
        return shown, 400 if problem else 200

    @pages.get("/compare")
    def compare() -> str:
        old = request.args.get("old", "")
        new = request.args.get("new", "")
        both = shelf.side_by_side(old, new)
        usual = next((key for key, places in both.changes.items() if len(places)), "same")
        change = request.args.get("change", usual)
        if change not in both.changes:
            raise InputError(f"These runs have no change named {change}.")
        paging = Paging.asked(both.changes[change], CHANGES_A_PAGE)
        shown = both.items(paging.shown)
        result = both.comparison
        leading = [] if isinstance(result, str) else list(_headlines(result.document().parts))
        return page(
            "compare.html",
            leading=leading,
            old=old,
            new=new,
            both=both,
            change=change,
            paging=paging,
            shown=shown,
        )

    @pages.errorhandler(HarnessError)
    @pages.errorhandler(OSError)
    def explain(error: Exception) -> tuple[str, int]:
        return page("problem.html", problem=str(error)), 400

    server, address = local_server(pages, port)
    return server, address


def _headlines(parts: Sequence[Part]) -> Iterator[Headline]:
    for part in parts:
        if isinstance(part, Section):
            yield from _headlines(part.parts)
        elif isinstance(part, Headline):
            yield part


def _is_caution(part: Part) -> bool:
    return isinstance(part, Bullets) and part.tone == "warning"


def _is_trend(part: Part) -> bool:
    return isinstance(part, LineChart) and len(part.steps) > 1


def _card_of(shelf: Shelf, name: str) -> Card:
    return shelf.card(name, request.args.get("bar", ""), request.args.get("by", ""))


def _link(page: str, **query: Any) -> str:
    """The address of a page. The bar and the column to slice by go along from page to page."""
    carried = {key: request.args.get(key) for key in ("bar", "by") if page != "home"}
    given: dict[str, Any] = {
        key: value for key, value in (carried | query).items() if value not in (None, "")
    }
    return url_for(f"view.{page}", **given)


def _here(**changes: Any) -> str:
    """The address of this page, with some of its query changed."""
    kept = {key: value for key, value in request.args.items() if key not in ("id", "page")}
    query = urlencode({key: value for key, value in (kept | changes).items() if value != ""})
    return f"?{query}"
