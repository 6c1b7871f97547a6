const player = document.getElementById("player");
const video = player.querySelector("video");
const failureMessage = document.getElementById("failed");
let currentSource = null;

function showFailure(hasFailed) {
  failureMessage.hidden = !hasFailed;
  video.hidden = hasFailed;
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-time]");
  if (!target) return;
  const source = sources[target.dataset.file];
  const time = Number(target.dataset.time);
  const timestamp = new Date(Math.round(time) * 1000).toISOString().slice(11, 19);
  document.getElementById("moment").textContent = `${source.name} ${timestamp}`;
  player.hidden = false;
  if (source !== currentSource) {
    currentSource = source;
    showFailure(false);
    video.src = source.url;
  }
  video.currentTime = time;
  video.play().catch(() => {}); // The error listener reports failures.
});
video.addEventListener("error", () => showFailure(true));
// A browser that lacks the video codec may play only the audio.
video.addEventListener("loadeddata", () => showFailure(video.videoWidth === 0));
document.getElementById("close").addEventListener("click", () => {
  video.pause();
  player.hidden = true;
});
