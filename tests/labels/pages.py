"""Driving the labelling page, and reading what it stored."""

from playwright.sync_api import expect

import harness
from harness.api.labelling import start_task


def press(page, *keys, then):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#count")).to_have_text(then)


def chosen(page):
    return page.locator("#questions [aria-pressed=true]")


def hand_in(page, run):
    with page.expect_download() as download:
        page.click("#finish")
    download.value.save_as(download.value.suggested_filename)
    return harness.store_labels(run, download.value.suggested_filename)


def stored(run, rater="rater-1"):
    task = start_task(run, rater)
    return [(task.own_answers(row), task.own_note(row)) for row in task.own_work()]


def said(right, kind, note=""):
    return {"right": right, "kind": kind}, note
