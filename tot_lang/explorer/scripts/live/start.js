// The start of the live page. The address says what it shows, so any link or reload leads back there.

import { byId, fill, make } from "../dom.js";
import { wireTheme } from "../theme.js";
import { openLauncher } from "./launcher.js";
import { addressPart, linkTo } from "./service.js";
import { openSession } from "./session.js";

async function openLive() {
  wireTheme();
  addEventListener("hashchange", () => location.reload());
  Object.assign(byId("home"), { href: linkTo(null), title: "A new search", ariaLabel: "A new search" });
  const session = addressPart("session");
  try {
    await (session ? openSession(session) : openLauncher());
  } catch (error) {
    const home = session && make("a", { href: linkTo(null) }, "Start a new search");
    fill(byId("trouble"), make("span", {}, error.message), home);
    for (const id of ["session", "steering"]) byId(id)?.toggleAttribute("inert", true);
  }
}

openLive();
