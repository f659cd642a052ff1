from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from tot_lang import Verdict


def in_utc(day, minutes, free):
    if minutes < 1:
        raise ValueError("the meeting must last at least a minute")
    day, spans = date.fromisoformat(day), {}
    for zone, hours in free.items():
        if zone not in available_timezones():
            raise ValueError(f"'{zone}' is not a time zone, such as Europe/London")
        for text in hours:
            local = (datetime.fromisoformat(f"{day}T{clock}") for clock in text.split("-"))
            begin, end = (time.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for time in local)
            spans[f"{zone} {begin:%a %H:%M} to {end:%a %H:%M}"] = (zone, begin, end)
    # If any time suits everyone, then so does the beginning of some span.
    starts = {f"{begin:%a %H:%M} UTC": begin for _, begin, _ in spans.values()}
    return {
        "spans": spans,
        "labels": list(spans),
        "calendar": "\n".join(spans),
        "times": starts,
        "starts": list(starts),
    }


def still_overlaps(label, thoughts, spans, free, minutes):
    zones, begins, ends = zip(*(spans[thought] for thought in thoughts), strict=True)
    if list(zones) != list(free)[: len(zones)]:
        return Verdict(False, "it is another zone's turn")
    return Verdict(min(ends) - max(begins) >= timedelta(minutes=minutes), "they share too little time")


def all_zones_placed(label, thoughts, free):
    return len(thoughts) == len(free)


def suits_everyone(start, times, spans, free, minutes):
    begin, end = times[start], times[start] + timedelta(minutes=minutes)
    for zone in free:
        if not any(z == zone and first <= begin and end <= last for z, first, last in spans.values()):
            return Verdict(False, f"{zone} is not free for {minutes} minutes from {start}")
    clocks = ", ".join(f"{begin.astimezone(ZoneInfo(zone)):%H:%M} in {zone}" for zone in free)
    return Verdict(True, f"everyone is free for {minutes} minutes from {clocks}")
