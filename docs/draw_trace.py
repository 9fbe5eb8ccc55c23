"""Draw a file of DLASHIM_TRACE's as the picture in testing.md.

Usage: draw_trace.py TRACE > docs/trace.svg
"""

import html
import json
import sys
from pathlib import Path

WIDTH, LEFT, ROW = 900, 110, 34
CALL, SUBMIT, TASK = "#8a94a6", "#d9730d", "#3572b0"


def read_spans(path: str) -> list[tuple[str, str, float, float]]:
    """Gives each span's track, name, start and end, in milliseconds."""
    events = json.loads(Path(path).read_text(encoding="utf-8"))
    tracks = {e["tid"]: e["args"]["name"] for e in events if e.get("name") == "thread_name"}
    spans, entered = [], {}
    for event in events:
        if event["ph"] == "B":
            entered[event["tid"]] = event
        elif event["ph"] == "E" or event.get("cat") == "task":
            first = entered[event["tid"]] if event["ph"] == "E" else event
            end = event["ts"] + event.get("dur", 0)
            track = tracks.get(event["tid"], "cuDLA calls")
            spans.append((track, first["name"], first["ts"] / 1000, end / 1000))
    return spans


def label(x: float, y: float, text: str, style: str = "") -> None:
    print(f'<text x="{x:.1f}" y="{y}" {style}>{html.escape(text)}</text>')


def main() -> None:
    spans = read_spans(sys.argv[1])
    tracks = list(dict.fromkeys(span[0] for span in spans))
    length = max(span[3] for span in spans)
    scale = (WIDTH - LEFT - 20) / length
    height = ROW * (len(tracks) + 2)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"')
    print('font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>')
    for tick in range(0, int(length) + 1, 2):
        x = LEFT + tick * scale
        print(f'<path d="M{x:.1f} 24V{height - ROW}" stroke="#ddd"/>')
        label(x, 18, f"{tick} ms", 'text-anchor="middle" fill="#555"')
    for row, track in enumerate(tracks, 1):
        label(8, row * ROW + 17, track)
    for track, name, start, end in spans:
        x, y = LEFT + start * scale, (tracks.index(track) + 1) * ROW
        width = max((end - start) * scale - 1, 2)
        colour = TASK if name.startswith("task") else SUBMIT if "Submit" in name else CALL
        print(f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="24" fill="{colour}"/>')
        if colour == TASK:
            label(x + 6, y + 17, name, 'fill="white"')
    label(LEFT, height - 12, "cudlaSubmitTask", f'fill="{SUBMIT}"')
    label(LEFT + 130, height - 12, "other calls", f'fill="{CALL}"')
    print("</svg>")


if __name__ == "__main__":
    main()
