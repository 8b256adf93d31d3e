"""A FastAPI app. Each name in $FAULTS plants one fault; with none it is sound."""

import html
import os
import shlex
import sqlite3
import subprocess
import uuid
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, HTTPException, Query
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

FAULTS = os.environ.get("FAULTS", "").split()
DATA = Path(os.environ["APP_DATA"])
(DATA / "manuals").mkdir()
(DATA / "manuals" / "saw.txt").write_text("Mind your fingers.")
app, items, bin_, tips, orders = FastAPI(), {}, {}, {}, {}


@app.middleware("http")
async def reset_when_asked(request, call_next):
    if (DATA / "reset").exists():
        (DATA / "reset").unlink()
        for store in (items, bin_, tips, orders):
            store.clear()
    return await call_next(request)


def user(given: Annotated[object, Depends(HTTPBearer())]):
    if given.credentials not in ("key-ann", "key-ben"):
        raise HTTPException(401)
    return given.credentials


User = Annotated[str, Depends(user)]


class NewItem(BaseModel):
    name: str = Field(min_length=1, max_length=60)
    count: int = Field(ge=0, le=500)
    colour: Literal["red", "green"] = "red"
    shelf: int = Field(1, description="Where it is kept. Shelves are numbered from 1 to 9.")
    label: str | None = None


class Item(NewItem):
    id: str


class Tip(BaseModel):
    text: str = Field(max_length=200)


def own(item_id, who, careless=False):
    if item_id not in items or (items[item_id]["owner"] != who and not careless):
        raise HTTPException(404)
    return items[item_id]


@app.post("/items", status_code=201)
def add(new: NewItem, who: User) -> Item:
    if ("edge" in FAULTS and new.count >= 500) or ("prose" not in FAULTS and not 1 <= new.shelf <= 9):
        raise HTTPException(400)
    item = {**new.model_dump(), "id": str(uuid.uuid4()), "owner": who}
    items[item["id"]] = item
    return item


@app.get("/items")
def listing(who: User) -> list[Item]:
    found = [item for item in items.values() if item["owner"] == who]
    for item in found if "poison" in FAULTS else ():
        item["name"].encode("ascii")
    return found[-20:]


@app.get("/items/{item_id}")
def read(item_id: str, who: User) -> Item:
    if "gone" in FAULTS and item_id in bin_:
        return bin_[item_id]
    return own(item_id, who, "read" in FAULTS)


@app.put("/items/{item_id}")
def change(item_id: str, new: NewItem, who: User) -> Item:
    item = own(item_id, who)
    if not 1 <= new.shelf <= 9:
        raise HTTPException(400)
    item.update(new.model_dump())
    return JSONResponse({**item, "count": str(item["count"])}) if "shape" in FAULTS else item


@app.delete("/items/{item_id}", status_code=204)
def remove(item_id: str, who: User):
    bin_[item_id] = items.pop(own(item_id, who, "delete" in FAULTS)["id"])


@app.get("/items/{item_id}/share")
def share(item_id: str, who: User, people: Annotated[int, Query(ge=0, le=10)] = 1) -> int:
    return own(item_id, who)["count"] // (people if "divide" in FAULTS else people or 1)


@app.post("/tips", status_code=201)
def add_tip(tip: Tip, who: User) -> dict:
    tips[len(tips) + 1] = tip.text
    return {"id": len(tips)}


@app.get("/tips")
def all_tips(who: User) -> list[str]:
    return list(tips.values())[-20:]


@app.get("/tips/{tip_id}", response_class=HTMLResponse)
def tip_page(tip_id: int, who: User):
    if tip_id not in tips:
        raise HTTPException(404)
    return f"<p>{tips[tip_id] if 'stored' in FAULTS else html.escape(tips[tip_id])}</p>"


@app.post("/orders", status_code=201)
def order(who: User) -> dict:
    orders[len(orders) + 1] = {"id": len(orders) + 1, "by": who[4:]}
    return orders[len(orders)]


@app.get("/orders")
def own_orders(who: User) -> list[dict]:
    return [each for each in orders.values() if each["by"] == who[4:]]


@app.get("/orders/{order_id}")
def one_order(order_id: int, who: User) -> dict:
    if order_id not in orders or (orders[order_id]["by"] != who[4:] and "read" not in FAULTS):
        raise HTTPException(404)
    return orders[order_id]


@app.get("/makers")
def makers(town: str = "") -> list[str]:
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE makers (name, town); INSERT INTO makers VALUES ('Ash', 'York')")
    try:
        if "sql" in FAULTS:
            return [name for (name,) in database.execute(f"SELECT name FROM makers WHERE town = '{town}'")]
        return [name for (name,) in database.execute("SELECT name FROM makers WHERE town = ?", (town,))]
    except sqlite3.Error:
        return []


@app.get("/manuals", response_class=PlainTextResponse)
def manual(name: str):
    if not name.isprintable() or len(name.encode()) > 200:
        raise HTTPException(400)
    file = (DATA / "manuals" / name).resolve()
    if not file.is_file() or ("path" not in FAULTS and DATA.resolve() not in file.parents):
        raise HTTPException(404)
    return file.read_text()


@app.get("/length")
def length(word: Annotated[str, Query(max_length=200)]) -> int:
    if not word.isprintable():
        raise HTTPException(400)
    command = f"printf %s {word if 'shell' in FAULTS else shlex.quote(word)} | wc -c"
    return len(subprocess.run(command, shell=True, capture_output=True).stdout)
