"""Joins sessions that were recorded apart into one population."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from decodekit.core.basics.units import BIN_TOLERANCE
from decodekit.core.data.columns import cleaned, column, is_ragged, spelled
from decodekit.core.data.filters import Filters, matching
from decodekit.core.data.labels import as_array
from decodekit.core.data.selection import least_loss
from decodekit.core.data.timing import span
from decodekit.core.data.trials import Trials
from decodekit.core.splitting import stretches
from decodekit.core.splitting.timeline import by_onset, has_order
from decodekit.errors import DecodekitError, listing
from decodekit.io.scratch import allocate

LABEL = " label"  # as a column, under a name that no table has
TRIALS_PER_CLASS = 3  # in a stretch, at least, so that most stretches hold every class


def pseudo_population(
    sessions: Mapping[str, Trials],
    match: Sequence[str] = (),
    repeats: int | None = None,
    seed: int = 0,
    wanted: Filters | None = None,
) -> Trials:
    """Their channels side by side, with trials paired at random within each condition.

    A condition is a label with values of the `match` columns. A session's channels keep their
    trials in common, and no trial is used twice. Channel ids must differ between sessions.

    repeats: the trials to take of each condition. By default, the number that keeps the most data.
    wanted: filters that will be applied afterwards. Other conditions exclude no session.
    """
    _refuse_unlike(sessions)
    pooled = pd.concat(
        [_conditions(*named, match) for named in sessions.items()], ignore_index=True
    )
    pooled = pooled.apply(cleaned)
    codes = pooled.groupby(list(pooled)).ngroup().fillna(-1).to_numpy(int)
    conditions = pooled[codes >= 0].groupby(codes[codes >= 0]).first()
    of_sessions = np.split(codes, np.cumsum([len(one) for one in sessions.values()])[:-1])
    pool = _Pool(
        [
            _Session(name, trials, own, len(conditions), np.random.default_rng([seed, number]))
            for number, ((name, trials), own) in enumerate(
                zip(sessions.items(), of_sessions, strict=True)
            )
        ],
        conditions,
        repeats,
    )
    pool.drop_short_sessions({k: v for k, v in (wanted or {}).items() if k in conditions})
    return pool.joined()


@dataclass
class _Session:
    name: str
    trials: Trials
    codes: np.ndarray  # each trial's condition; -1 if a column is blank
    n_conditions: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        trials, rows = self.trials, np.flatnonzero(self.codes >= 0)
        self.has_time = bool(has_order(trials) and trials.labels is not None and len(rows))
        self.order = by_onset(rows, trials.onsets)
        self.is_matched = np.ones(len(trials), bool)
        self.luck = self.rng.random(len(trials))
        if self.has_time:
            self.is_matched[self.order] = self._matched_in_time()

    def counts(self, among: np.ndarray | bool = True) -> np.ndarray:
        return np.bincount(self.codes[(self.codes >= 0) & among], minlength=self.n_conditions)

    def pick(self, counts: np.ndarray) -> np.ndarray:
        """So many trials of each condition in turn: if they suffice, those matched in time."""
        best_first = np.lexsort((self.luck, ~self.is_matched))
        picks = (best_first[self.codes[best_first] == code][:n] for code, n in enumerate(counts))
        return np.concatenate([self.rng.permutation(rows) for rows in picks])

    def clustering(self, rows: np.ndarray) -> float:
        labels = self.trials.labels[self.order[np.isin(self.order, rows)]]
        return stretches.clustering(pd.factorize(labels)[0])

    def _matched_in_time(self) -> np.ndarray:
        """Marks equally many trials of each class in each stretch, where drift favours none."""
        labels, classes = pd.factorize(self.trials.labels[self.order])
        length = max(stretches.LENGTH, TRIALS_PER_CLASS * len(classes))
        stretch = stretches.even(len(labels), max(1, round(len(labels) / length)))
        sizes = np.zeros((stretch[-1] + 1, len(classes)), int)
        np.add.at(sizes, (stretch, labels), 1)
        # A class gives up trials of its commonest conditions first.
        priority = self.counts()[self.codes[self.order]] + self.rng.random(len(labels))
        ranks = pd.Series(priority).groupby([stretch, labels]).rank()
        return ranks.to_numpy() <= sizes.min(axis=1)[stretch]


@dataclass
class _Pool:
    sessions: list[_Session]
    conditions: pd.DataFrame
    repeats: int | None
    excluded: list[tuple] = field(default_factory=list)

    def drop_short_sessions(self, wanted: Filters) -> None:
        """Those that lack a usual condition, or would cost the others more than they bring."""
        counts, least = self._counts(), self.repeats or 1
        needed = ((counts > 0).mean(axis=0) >= 0.5) & matching(self.conditions, wanted, "trials")
        self._drop(
            (counts[:, needed] < least).any(axis=1),
            f"has fewer than {least} trials of some condition of {self._names}",
        )
        if self.repeats is None and needed.any():
            sizes = [session.trials.data.shape[1] for session in self.sessions]
            by_channel = self._counts()[:, needed].repeat(sizes, axis=0)
            missing = [np.arange(trials.max())[:, None] >= trials for trials in by_channel.T]
            is_costly = least_loss(np.concatenate(missing))[1][np.cumsum(sizes) - 1]
            self._drop(is_costly, "has far fewer trials than other sessions")

    def joined(self) -> Trials:
        taken, parts = self._taken(), [session.trials for session in self.sessions]
        picks = [session.pick(taken) for session in self.sessions]
        sizes = [part.data.shape[1] for part in parts]
        dtype = np.result_type(*{part.data.dtype for part in parts})
        data = allocate((int(taken.sum()), sum(sizes), parts[0].data.shape[2]), dtype)
        for part, rows, stop, size in zip(parts, picks, np.cumsum(sizes), sizes, strict=True):
            data[:, stop - size : stop] = part.data[rows]
        table = self.conditions.iloc[np.repeat(np.arange(len(taken)), taken)].reset_index(drop=True)
        labels: Any = as_array(table.pop(LABEL)) if LABEL in table else None
        subjects = {part.subject for part in parts}
        return Trials(
            data,
            labels,
            bin=parts[0].bin,
            start=parts[0].start,
            kind=parts[0].kind,
            period=parts[0].period,
            table=_with_implied(table, parts, picks),
            channels=_channels(self.sessions),
            ordered=False,
            simultaneous=False,
            confound=self._confound(picks),
            simulated=any(part.simulated for part in parts),
            subject=subjects.pop() if len(subjects) == 1 else None,
            excluded=[*self._excluded_before(), *self.excluded],
            notes=self._notes(taken),
        )

    def _taken(self) -> np.ndarray:
        """Of each condition. If drift could pass for the label, only trials matched in time."""
        counts = self._counts()
        taken = counts.min(axis=0).clip(max=self.repeats)
        fewest = min(len(session.trials) for session in self.sessions)
        is_mostly_lost = counts[:, taken == 0].sum() > counts.sum() / 2
        if not taken.any() or (self.repeats is None and is_mostly_lost):
            raise DecodekitError(
                f"only {taken.sum()} of {fewest} or more trials per session can be matched on "
                f"{self._names}; name fewer columns under `match`",
                key="match",
            )
        if self.repeats is None and self._is_clustered([one.order for one in self.sessions]):
            matched = np.min([one.counts(one.is_matched) for one in self.sessions], axis=0)
            if 2 * matched[taken > 0].min() >= taken[taken > 0].min():
                return matched
        return taken

    def _is_clustered(self, rows: list[np.ndarray]) -> bool:
        pairs = zip(self.sessions, rows, strict=True)
        levels = [session.clustering(own) for session, own in pairs if session.has_time]
        return sum(levels) > stretches.CLUSTERED * np.sqrt(len(levels))

    def _confound(self, picks: list[np.ndarray]) -> str:
        if self._is_clustered(picks):
            return "the labels are clustered in time within the sessions"
        return next(filter(None, (session.trials.confound for session in self.sessions)), "")

    def _counts(self) -> np.ndarray:
        return np.array([session.counts() for session in self.sessions])

    @property
    def _names(self) -> str:
        return listing(name.strip() for name in self.conditions)

    def _listed(self, which: Any = slice(None)) -> str:
        return listing("|".join(map(spelled, row)) for row in self.conditions[which].to_numpy())

    def _drop(self, unwanted: Any, reason: str) -> None:
        if unwanted.all():
            most = self._counts().min(axis=1).max()
            message = f"every session {reason}; the best has {most} of each of {self._listed()}"
            raise DecodekitError(message, key="repeats" if self.repeats else "match")
        marked = list(zip(self.sessions, unwanted, strict=True))
        lost = (id_ for one, is_out in marked if is_out for id_ in one.trials.channels.index)
        self.excluded += [("channel", id_, f"its session {reason}") for id_ in lost]
        self.sessions = [one for one, is_out in marked if not is_out]

    def _excluded_before(self) -> list[tuple]:
        return [
            (what, f"{session.name}/{id_}", reason)
            for session in self.sessions
            for what, id_, reason in session.trials.excluded.to_numpy()
        ]

    def _notes(self, taken: np.ndarray) -> tuple[str, ...]:
        recorded = [len(session.trials) for session in self.sessions]
        notes = [
            f"{taken.sum()} pseudo-trials, at least {taken[taken > 0].min()} of each condition, "
            f"were matched on {self._names}, from {len(recorded)} sessions with {min(recorded)} to "
            f"{max(recorded)} trials"
        ]
        if not taken.all():
            notes.append(f"left out, as some sessions lack them: {self._listed(taken == 0)}")
        own = (note for session in self.sessions for note in session.trials.notes)
        return *notes, *dict.fromkeys(own)


def _conditions(name: str, trials: Trials, match: Sequence[str]) -> pd.DataFrame:
    columns = {} if trials.labels is None else {LABEL: trials.labels}
    try:
        columns |= {one: cleaned(column(trials.table, one, "match")).to_numpy() for one in match}
    except DecodekitError as error:
        raise DecodekitError(f"{name}: {error}", key="match") from None
    if not columns:
        raise DecodekitError("trials are paired within conditions: give `label`, or `match`")
    return pd.DataFrame(columns)


def _with_implied(
    table: pd.DataFrame, parts: list[Trials], picks: list[np.ndarray]
) -> pd.DataFrame:
    """With the other columns on which the paired trials agree anyway."""
    for name in parts[0].table.columns.difference(table.columns, sort=False):
        picked = (
            part.table[name].iloc[rows].reset_index(drop=True) if name in part.table else None
            for part, rows in zip(parts, picks, strict=True)
        )
        first: Any = next(picked)
        if not is_ragged(first) and all(map(first.equals, picked)):
            table[name] = first
    return table


def _channels(sessions: list[_Session]) -> pd.DataFrame:
    """With the columns `session` and `subject`. The files' own get `own_` before those names."""
    table, names, subjects = pd.concat([one.trials.channels for one in sessions]), [], []
    for session in sessions:
        trials, own = session.trials, session.trials.channels
        if trials.simultaneous:
            names += [session.name] * len(own)
        else:
            names += [f"{session.name}/{part}" for part in own.get("session", own.index)]
        subjects += [trials.subject] * len(own)
    added = {"session": names} | ({"subject": subjects} if any(subjects) else {})
    return table.rename(columns={name: f"own_{name}" for name in added}).assign(**added)


def _refuse_unlike(sessions: Mapping[str, Trials]) -> None:
    for name, one in sessions.items():
        if not isinstance(one, Trials) or one.target is not None:
            raise DecodekitError(f"{name} has a continuous target, and so no repeated conditions")
    (first_name, first), *others = sessions.items()
    for name, one in others:
        edges = np.subtract((one.start, one.stop), (first.start, first.stop))
        is_aligned = (abs(edges) <= BIN_TOLERANCE * (first.bin or 1)).all()
        facts = [(t.data.shape[2], t.kind, t.period, t.labels is None) for t in (first, one)]
        if not is_aligned or facts[0] != facts[1]:
            raise DecodekitError(
                f"{first_name} has {_layout(first)}, but {name} has {_layout(one)}; give "
                "`window`, `bin`, `kind`, `label` and `period` that suit all"
            )


def _layout(trials: Trials) -> str:
    return f"{trials.data.shape[2]} bins of {trials.kind} from {span((trials.start, trials.stop))}"
