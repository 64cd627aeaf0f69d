"""What a frame cost."""

from msgspec import Struct


class Stats(Struct):
    # Each pass's time, less that of the passes within it.
    pass_s: dict[str, float] = {}
    # With taking up the changes to the scene.
    total_s: float = 0.0
    draw_calls: int = 0
    maps_redrawn: int = 0
    maps_reused: int = 0

    def in_words(self) -> dict[str, str]:
        times = {name.capitalize(): f"{seconds * 1000:,.1f} ms" for name, seconds in self.pass_s.items()}
        counts = {"Draw calls": self.draw_calls, "Maps redrawn": self.maps_redrawn, "Maps reused": self.maps_reused}
        return times | {name: f"{count:,}" for name, count in counts.items()}
