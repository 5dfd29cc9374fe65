// The operator's choices, and a way for any part of the page to ask for a refresh.

export const isDemo = document.documentElement.dataset.mode === "demo";

const STORE = isDemo ? "truetaste-demo" : "truetaste";

export const choices = {
  seconds: isDemo ? 300 : 86_400,
  objective: isDemo ? "rating" : "blend",
  spacing: "time",
  theme: null,
  ...JSON.parse(localStorage.getItem(STORE)),
};

export function choose(name, value) {
  choices[name] = value;
  localStorage.setItem(STORE, JSON.stringify(choices));
  requestRefresh();
}

export function requestRefresh() {
  dispatchEvent(new Event("refresh"));
}
