// The tests of the HTML page. They share one process, and so one browser.
import "./navigation.mjs";
import "./search.mjs";
import "./findings.mjs";
import "./layout.mjs";
import "./heat.mjs";
import "./large.mjs";
