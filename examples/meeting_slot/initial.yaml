description: Find a meeting time that is free in several time zones.
inputs:
  day: {type: str, description: 'The date in each zone, as 2026-03-16'}
  minutes: {type: int, default: 60}
  free:
    type: json
    description: Each zone's free hours, in its own time.
    default:
      America/New_York: [08:00-10:00, 11:00-17:00]
      Europe/London: [09:00-12:30, 13:00-18:00]
      Asia/Kolkata: [10:00-13:00, 14:00-20:00]
prepare: checks.py:in_utc
prompt: |
  Free hours, in UTC:
  ${calendar}
  One span from each place, such that they share ${minutes} minutes:
