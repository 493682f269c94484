"""Bradley-Terry: one strength for each model, from the outcomes of pairs among them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from harness.stats.arrays import Codes, Floats
from harness.stats.estimate import NoEstimate
from harness.stats.ranks import Joint
from harness.stats.tally import Tally

FINITE = 1e-3
"""Imagined wins each way in a matchup, which keep an unbeaten model's strength finite."""
MOST_STEPS = 200


@dataclass(frozen=True)
class Strengths:
    log_odds: Floats
    """They sum to zero. The difference of two is the log-odds that the first wins."""
    win_rates: Joint
    """Each model's chance of beating another one picked at random. It rises with the strength."""


def bradley_terry(first: Codes, second: Codes, outcomes: Tally, clusters: Codes) -> Strengths:
    """Fit by maximum likelihood, with a covariance that allows for clusters.

    Args:
        first: Each pair's model a, numbered from 0.
        second: Its model b.
        outcomes: 1 where a wins, 0 where b does and a half for a tie, as observed or corrected.
        clusters: A code for each pair, which it shares with the pairs of the same question.
    """
    count = int(max(first.max(), second.max())) + 1
    games = np.zeros((count, count))
    wins = np.zeros((count, count))
    np.add.at(games, (first, second), 1)
    np.add.at(wins, (first, second), outcomes.values)
    wins += (games - wins).T
    games += games.T
    wins = wins.clip(0, games)  # a correction can overshoot
    met = (games > 0).astype(float)
    if connected_components(met, directed=False)[0] > 1:
        raise NoEstimate("the models fall into sets that never meet")
    log_odds = _fit(wins + FINITE * met)

    # The errors come from a fit with one more win each way, so that no clean sweep looks certain.
    smoothed = _fit(wins + met)
    chances = _chances(smoothed)
    to_rates = _rates_by_wins(chances, games)
    residuals = outcomes.values - chances[first, second]
    cells = (np.tile(clusters, 2), np.concatenate([first, second]))
    by_cluster = sparse.csr_array((np.concatenate([residuals, -residuals]), cells))
    seen = len(np.unique(clusters))
    spread = (by_cluster.T @ by_cluster).toarray() * seen / max(seen - 1, 1)
    spread += _laplacian(met / 2 + games * outcomes.unseen * len(first))
    rates = (_chances(log_odds).sum(axis=1) - 0.5) / (count - 1)
    freedom = max(min(seen, outcomes.labels or seen) - 1, 1)
    return Strengths(log_odds, Joint(rates, to_rates @ spread @ to_rates.T, freedom))


def at_stake(
    strengths: Strengths,
    sides: Codes,
    known: Floats,
    unknown: Floats,
    doubted: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    """How far each win rate could fall, and how far it could rise, on games of unknown outcome.

    It is the fit's first-order response, which is exact for two models and needs no further fit.

    Args:
        strengths: The fit of the known games.
        sides: Each pair's two models.
        known: How many known games each pair stands for.
        unknown: How many others.
        doubted: How many of the known ones may have gone the other way.
    """
    count = len(strengths.log_odds)

    def by_matchup(games: Floats | float) -> Floats:
        one_way = np.zeros((count, count))
        np.add.at(one_way, tuple(sides.T), games)
        return one_way + one_way.T

    chances = _chances(strengths.log_odds)
    open_wins = by_matchup(unknown) * chances + by_matchup(doubted)
    to_rates = _rates_by_wins(chances, by_matchup(known + unknown))
    winners, losers = np.nonzero(open_wins)
    expected = open_wins[winners, losers]
    falls = np.zeros(count)
    rises = np.zeros(count)
    for model, by_wins in enumerate(to_rates):
        if_lost = expected * (by_wins[losers] - by_wins[winners])
        falls[model] = -if_lost[if_lost < 0].sum()
        rises[model] = if_lost[if_lost > 0].sum()
    return falls, rises


def _rates_by_wins(chances: Floats, games: Floats) -> Floats:
    """How each win rate moves with each model's number of wins."""
    slopes = chances * (1 - chances)
    to_strengths = np.linalg.pinv(_laplacian(slopes * games))
    return np.asarray(_laplacian(slopes) / (len(games) - 1) @ to_strengths)


def _fit(wins: Floats) -> Floats:
    """Newton's method, in steps short enough not to overshoot."""
    games = wins + wins.T
    log_odds = np.zeros(len(wins))
    for _ in range(MOST_STEPS):
        chances = _chances(log_odds)
        gradient = (wins - games * chances).sum(axis=1)
        # Adding a constant pins the strengths' sum, which the likelihood leaves free.
        step = np.linalg.solve(_laplacian(games * chances * (1 - chances)) + 1, gradient)
        log_odds += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return log_odds


def _chances(log_odds: Floats) -> Floats:
    return np.asarray(expit(log_odds[:, None] - log_odds))


def _laplacian(links: Floats) -> Floats:
    return np.asarray(np.diag(links.sum(axis=1)) - links)
