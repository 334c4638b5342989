"""Reads the HTML report as a person would: a mark's value comes from the labels on its axes."""

import html
import re

import numpy as np

UNITS = {"%": 0.01, "k": 1e3, "M": 1e6}


def _number(label):
    label = label.replace("−", "-")
    return float(label[:-1]) * UNITS[label[-1]] if label[-1] in UNITS else float(label)


def _text(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup)).strip()


class Chart:
    def __init__(self, page, name):
        self.markup = re.search(rf"<figure id='{name}'.*?</figure>", page, re.S)[0]
        self.finding = self.text("finding")

    def text(self, style):
        return _text(re.search(rf"class='{style}'>(.*?)</", self.markup, re.S)[1])

    def values(self, axis, percents):
        """What lies at these places along "x" or "y"."""
        ticks = re.findall(rf"class='{axis}-tick' {axis}='([\d.]+)%'[^>]*>(.*?)<", self.markup)
        places, labels = np.array([(float(place), _number(label)) for place, label in ticks]).T
        is_log = "(log scale)" in self.text(f"{axis}-title")
        line = np.polyfit(places, np.log(labels) if is_log else labels, 1)
        along = np.polyval(line, np.asarray(percents, float))
        return np.exp(along) if is_log else along

    def points(self, style):
        """The x and y of all paths whose style matches."""
        paths = re.findall(rf"'none'><path class='{style}' d='([^']*)'", self.markup)
        x, y = np.array(re.findall(r"[ML](\d+) (\d+)", "".join(paths)), float).T
        return self.values("x", x / 10), self.values("y", y / 10)


def drawn(page):
    return re.findall(r"<figure id='(\w+)' class='drawn'", page)


def field(page, name):
    return _text(re.search(rf"id='{name}'[^>]*>(.*?)</", page, re.S)[1])
