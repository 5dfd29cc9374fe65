// An item's trial: how a random audience takes to it.

import { h } from "../dom.js";
import { amount, moment, percent, whole } from "../format.js";
import { badge, card, stat } from "../parts.js";

export function trialCard(trial) {
  if (!trial) {
    const about =
      "No cap holds this item back. One that suddenly rises is first shown to a small, random audience.";
    return card({ title: ["Trial ", badge("none", "neutral")], about });
  }
  const { chance, since, failed, viewers, expected, taken } = trial;
  const words = failed
    ? {
        title: ["Trial ", badge("failed", "danger")],
        about: "A random audience took it up far less than usual, so it stays in few lists.",
      }
    : {
        title: ["Trial ", badge("under way", "undefended")],
        about: "It rose suddenly. It gets more lists if a random audience takes it up.",
      };
  return card(
    words,
    h(
      "div.figures",
      stat("Audience", percent(chance), "of the accounts whose list it would be in"),
      stat("Viewers", whole(viewers), since > 0 && `since ${moment(since)}`),
      stat("Took it up", amount(taken), "weighed by what each account has earned"),
      stat("Usually", amount(expected), "in the same places of a list"),
    ),
  );
}
