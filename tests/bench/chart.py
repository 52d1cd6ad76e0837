"""Latency against idle CPU, as SVG."""

import math

from .measure import Figures, number

LEFT, RIGHT, TOP, BOTTOM = 80, 660, 50, 310
LEAST_CPU = 0.001  # a logarithmic axis has no zero


def x_of(cpu: float) -> float:
    return LEFT + (RIGHT - LEFT) * (math.log10(max(cpu, LEAST_CPU)) + 3.3) / 5.6


def y_of(latency: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * (math.log10(latency) + 1) / 4


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def draw(points: dict[str, Figures]) -> str:
    parts = ['<rect width="700" height="370" fill="white"/>',
             text(LEFT, 28, "A call's round trip against the cost of waiting for it",
                  'font-size="16" font-weight="bold"'),
             text((LEFT + RIGHT) / 2, BOTTOM + 44, "CPU of broker and worker while idle")]
    for cpu in (0.001, 0.01, 0.1, 1, 10, 100):
        parts += [f'<path d="M{x_of(cpu):.0f} {TOP}V{BOTTOM}" stroke="#ddd"/>',
                  text(x_of(cpu), BOTTOM + 20, f"{'≤ ' * (cpu == LEAST_CPU)}{cpu:g}%")]
    for latency in (0.1, 1, 10, 100, 1000):
        parts += [f'<path d="M{LEFT} {y_of(latency):.0f}H{RIGHT}" stroke="#ddd"/>',
                  text(LEFT - 8, y_of(latency) + 4, f"{latency:g} µs", 'text-anchor="end"')]
    for name, point in points.items():
        x, y = x_of(point["cpu"]), y_of(point["latency"])
        colour = "#c2410c" if name == "Lull" else "#475569"
        offset, anchor = (-10, "end") if x > RIGHT - 150 else (10, "start")
        crowded = any(0 < x_of(other["cpu"]) - x < 120 and abs(y_of(other["latency"]) - y) < 16
                      for other in points.values())
        parts += [f'<circle cx="{x:.0f}" cy="{y:.0f}" r="6" fill="{colour}"/>',
                  text(x + offset, y + (-12 if crowded else 4), f"{name}, {number(point['latency'])} µs",
                       f'fill="{colour}" text-anchor="{anchor}"')]
    return ('<svg xmlns="http://www.w3.org/2000/svg" width="700" height="370" font-family="sans-serif" '
            'font-size="13">\n' + "\n".join(parts) + "\n</svg>\n")
